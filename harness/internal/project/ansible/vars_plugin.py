"""Applies the lab's tuning. Of all plugins, one of this kind is loaded before the playbook is read."""

import sys
from typing import Any, Dict

from ansible.plugins.vars import BaseVarsPlugin

sys.path.append("/root/proxygate/python")

from proxygate_ansible import tuning  # noqa: E402

tuning.apply()


class VarsModule(BaseVarsPlugin):
    is_stateless = True

    def get_vars(self, *args: Any, **kwargs: Any) -> Dict[str, object]:
        return {}
