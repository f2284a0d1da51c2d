"""Defines ansible_user on the nodes for which nothing else does, as a real inventory would.

An inventory variable would outrank the keyword remote_user. So the value is added after Ansible has applied its
precedence, and is the user that Ansible would have logged in as anyway.
"""

from typing import Any, Dict, Optional

from ansible import constants
from ansible.inventory.host import Host
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.vars.manager import VariableManager

_get_vars = VariableManager.get_vars
_allow_same_user = constants.BECOME_ALLOW_SAME_USER


def define_ansible_user() -> None:
    setattr(VariableManager, "get_vars", _get_vars_with_user)


def _get_vars_with_user(
    self: VariableManager, play: Optional[Play] = None, host: Optional[Host] = None, task: Optional[Task] = None, *args: Any, **kwargs: Any
) -> Dict[str, Any]:
    variables = _get_vars(self, play, host, task, *args, **kwargs)
    unnamed = False
    if "lab_node" in variables and "ansible_user" not in variables:
        named = variables.get("ansible_ssh_user") or getattr(task or play, "remote_user", None) or constants.DEFAULT_REMOTE_USER
        unnamed = not named
        # A template with either word cannot be the variable's value: it would refer to itself, or leave no user.
        if not ("{" in str(named) and any(word in str(named) for word in ("ansible_user", "omit"))):
            variables["ansible_user"] = named or "root"
    if task is not None:
        # Ansible skips sudo if it knows that it is root already. Where the project names no user it does not know, and
        # sudo then drops the login's proxy variables. The task's worker inherits this setting.
        constants.BECOME_ALLOW_SAME_USER = _allow_same_user or unnamed
    return variables
