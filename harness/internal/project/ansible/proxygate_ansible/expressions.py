"""Reads Jinja text with Jinja's own parser: which variables it uses, and which proxy settings it spells out."""

import functools
import re
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

import jinja2
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

# The name of a variable that holds or steers a proxy setting, such as https_proxy or additional_no_proxy.
_PROXY_VARIABLE = re.compile(
    r"(^|[_.-])(https?|ftp|all|no)[_.-]?proxy(host|hosts|port)?($|_)|^lab_(\w+_)?proxy|nonproxyhosts$|^acquire::\w+::proxy"
    r"|^proxy_(url|env|environment|host|port|user|username|pass|password|server|settings)$", re.I)
# The name of a setting as a file spells it, such as NO_PROXY, httpProxy, Acquire::http::Proxy or plain "proxy".
_SETTING = re.compile(r"""
    (?<![\w/@.:$-]) (?<!\$\{) -{0,2}                       # not part of a path or a host, nor a shell's reading of the variable
    ([\w.:-]*? prox(?:y|ies) (?:_?(?:hosts?|hostname|port))?)
    (?=["'\\]* (?:\s*[=:>] | \s+["'\\] | \s+\w+:// | \s*$))  # a value follows, here or in an expression
""", re.I | re.X)
# These filters change a value's form, and are seldom why it is wrong.
_HARMLESS_FILTERS = {"default", "d", "mandatory", "quote", "string", "trim", "unique", "list", "to_json", "to_nice_json", "items", "dict2items"}

# Ansible renders with trim_blocks, which decides where an output line ends.
_JINJA = ImmutableSandboxedEnvironment(trim_blocks=True, undefined=jinja2.StrictUndefined, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
_JINJA.filters["bool"] = lambda value: str(value).lower() in ("true", "yes", "on", "1")


class Use(NamedTuple):
    """A variable that an expression reads."""

    name: str
    # key is the attribute or item that is taken from it, if that is a constant.
    key: Optional[str]
    line: int
    # elsewhere marks a variable that is read through hostvars, so perhaps another host's.
    elsewhere: bool = False


class Value(NamedTuple):
    """What an expression, or a run of them, is made from."""

    uses: Tuple[Use, ...]
    # passes_on marks a value that is its first use, unchanged.
    passes_on: bool


class Spelt(NamedTuple):
    """A proxy setting whose name stands in the text itself."""

    name: str
    line: int
    value: Value
    # conditions are those of the if statements around it.
    conditions: Tuple["Condition", ...] = ()


class Condition(NamedTuple):
    """The test of an if statement, and how it must turn out for some text to be rendered."""

    test: nodes.Node
    names: Tuple[str, ...]
    wanted: bool


class Text(NamedTuple):
    """A parsed template, or a parsed string of a YAML file."""

    # uses lists every variable that is read, in conditions too.
    uses: Tuple[Use, ...]
    value: Value
    settings: Tuple[Spelt, ...]
    # unnamed lists the expressions that are the value of none of those settings.
    unnamed: Tuple[Value, ...]
    # lookups lists the lookup plugins that are called, and constants the strings in expressions, with their lines.
    lookups: Tuple[str, ...]
    constants: Tuple[Tuple[str, int], ...]
    # meaning is equal for two texts that differ only in Jinja comments and in the layout of expressions.
    meaning: str


class _Literal(NamedTuple):
    text: str
    line: int
    conditions: Tuple[Condition, ...] = ()


_Bindings = Dict[str, Tuple[Use, ...]]


def is_proxy_variable(name: object) -> bool:
    return isinstance(name, str) and bool(_PROXY_VARIABLE.search(name))


def is_setting(name: object) -> bool:
    return isinstance(name, str) and bool(_SETTING.fullmatch(name))


@functools.lru_cache(maxsize=None)
def parse(text: str) -> Optional[Text]:
    """Parses Jinja text. It gives None if Jinja rejects it."""
    if "{{" not in text and "{%" not in text and "{#" not in text:
        return plain(text)
    try:
        tree = _JINJA.parse(text)
    except (jinja2.TemplateSyntaxError, RecursionError):
        return None
    reader = _Reader()
    reader.statements(tree.body, {})
    values = [part for part in reader.output if isinstance(part, Value)]
    alone = len(values) == 1 and not any(part.text.strip() for part in reader.output if isinstance(part, _Literal))
    value = Value(tuple(use for part in values for use in part.uses), alone and values[0].passes_on)
    settings, unnamed = _split(reader.output)
    return Text(tuple(reader.uses), value, settings + tuple(reader.pairs), unnamed, tuple(reader.lookups), tuple(reader.constants), repr(tree))


def plain(text: str) -> Text:
    """Reads text that is not rendered."""
    settings = _split([_Literal(text, 1)])[0] if "prox" in text.lower() else ()
    return Text((), Value((), False), settings, (), (), (), text)


def is_false(condition: Condition, variables: Mapping[str, object]) -> bool:
    """Says whether a condition is certain to be unmet. It is tried with plain Jinja, and only if no value that it reads is a template itself."""
    values = {name: variables[name] for name in condition.names if name in variables}
    if not all(map(_is_final, values.values())):
        return False
    try:
        template = nodes.Template([nodes.If(condition.test, [nodes.Output([nodes.Const("yes")])], [], [])])
        template.set_lineno(1)
        return bool(_JINJA.from_string(template).render(values)) != condition.wanted
    except Exception:  # such as a filter that only Ansible has
        return False


def _is_final(value: object) -> bool:
    if isinstance(value, (dict, list)):
        return all(map(_is_final, value.values() if isinstance(value, dict) else value))
    return "{{" not in value and "{%" not in value if isinstance(value, str) else value is None or isinstance(value, (int, float))


def glob_of(text: str) -> str:
    """Gives a glob that matches whatever the text may be rendered to."""
    try:
        tokens = list(_JINJA.lex(text))
    except jinja2.TemplateSyntaxError:
        return "*"
    if any(kind == "block_begin" for _, kind, _ in tokens):
        return "*"
    return "".join(token if kind == "data" else "*" for _, kind, token in tokens if kind in ("data", "variable_begin"))


def _constant(node: nodes.Node) -> Optional[str]:
    return node.value if isinstance(node, nodes.Const) and isinstance(node.value, str) else None


def _access(node: nodes.Node) -> Tuple[nodes.Node, List[Optional[str]], List[nodes.Node]]:
    """Takes a.b[c] apart into a, the keys that are constants, and the expressions that give the others."""
    keys: List[Optional[str]] = []
    computed: List[nodes.Node] = []
    while isinstance(node, (nodes.Getattr, nodes.Getitem)):
        if isinstance(node, nodes.Getitem):
            computed.append(node.arg)
        keys.insert(0, node.attr if isinstance(node, nodes.Getattr) else _constant(node.arg))
        node = node.node
    return node, keys, computed


def _names_in(node: nodes.Node) -> Tuple[str, ...]:
    return tuple(name.name for name in [node, *node.find_all(nodes.Name)] if isinstance(name, nodes.Name))


def _passes_on(node: nodes.Node) -> bool:
    while isinstance(node, nodes.Filter) and node.node is not None:
        name = node.name.rpartition(".")[2]
        if name not in _HARMLESS_FILTERS and not (name == "join" and [_constant(arg) for arg in node.args] == [","]):
            return False
        node = node.node
    return isinstance(_access(node)[0], nodes.Name)


class _Reader:
    """Walks a template in the order of its output, and replaces its local names by the variables behind them."""

    def __init__(self) -> None:
        self.output: List[Union[_Literal, Value]] = []
        self.uses: List[Use] = []
        self.lookups: List[str] = []
        self.constants: List[Tuple[str, int]] = []
        # pairs lists the settings that are keys of a mapping in an expression, as in combine({"no_proxy": x}).
        self.pairs: List[Spelt] = []
        self._conditions: Tuple[Condition, ...] = ()

    def statements(self, body: Sequence[nodes.Node], local: _Bindings) -> None:
        for node in body:
            if isinstance(node, nodes.Output):
                self.output.extend(self._part(child, local) for child in node.nodes)
            elif isinstance(node, nodes.If):
                self._branches(node, local)
            elif isinstance(node, nodes.For):
                inner = dict(local, loop=())
                self._bind(node.target, self.expression(node.iter, local), inner)
                self.statements([node.test, *node.body, *node.else_] if node.test else [*node.body, *node.else_], inner)
            elif isinstance(node, nodes.Assign):
                self._bind(node.target, self.expression(node.node, local), local)
            elif isinstance(node, nodes.AssignBlock):
                start = len(self.output)
                self.statements(node.body, local)
                self._bind(node.target, tuple(use for part in self.output[start:] if isinstance(part, Value) for use in part.uses), local)
                del self.output[start:]
            elif isinstance(node, nodes.Macro):
                self.statements([*node.defaults, *node.body], dict(local, **{arg.name: () for arg in node.args}))
            elif isinstance(node, nodes.Expr):
                self.expression(node, local)
            else:
                self.statements(list(node.iter_child_nodes()), local)

    def _branches(self, node: nodes.If, local: _Bindings) -> None:
        outer = unmet = self._conditions
        for branch in [node, *node.elif_]:
            self.expression(branch.test, local)
            names = _names_in(branch.test)
            # Only Ansible, while it renders, knows the local names and the variables that it adds for a template.
            known = not any(name in local or name in ("item", "vars") or name.startswith(("template_", "ansible_loop")) for name in names)
            self._conditions = unmet + (Condition(branch.test, names, True),) * known
            self.statements(branch.body, local)
            unmet += (Condition(branch.test, names, False),) * known
        self._conditions = unmet
        self.statements(node.else_, local)
        self._conditions = outer

    def _part(self, node: nodes.Node, local: _Bindings) -> Union[_Literal, Value]:
        if isinstance(node, nodes.TemplateData):
            return _Literal(node.data, node.lineno, self._conditions)
        uses = self.expression(node, local)
        is_local = any(name in local for name in _names_in(node))
        return Value(uses, bool(uses) and not is_local and _passes_on(node))

    @staticmethod
    def _bind(target: nodes.Node, uses: Tuple[Use, ...], local: _Bindings) -> None:
        for name in [target, *target.find_all(nodes.Name)]:
            if isinstance(name, (nodes.Name, nodes.NSRef)):
                # Either branch of an if may have set it.
                local[name.name] = tuple(dict.fromkeys(uses + local.get(name.name, ())))

    def expression(self, node: nodes.Node, local: _Bindings) -> Tuple[Use, ...]:
        uses = tuple(dict.fromkeys(self._uses(node, local)))
        self.uses.extend(uses)
        return uses

    def _uses(self, node: nodes.Node, local: _Bindings) -> Iterator[Use]:
        base, keys, children = _access(node)
        if isinstance(base, nodes.Name):
            path = [base.name, *keys, None, None, None]
            name, key = {"hostvars": path[2:4], "vars": path[1:3]}.get(base.name, path[:2])
            if base.name in local:
                yield from (use._replace(line=base.lineno) for use in local[base.name])
            elif name and base.ctx == "load":
                yield Use(name, key, base.lineno, base.name == "hostvars")
        elif isinstance(base, nodes.Call) and isinstance(base.node, nodes.Name) and base.node.name in ("lookup", "query", "q") and base.args:
            plugin = (_constant(base.args[0]) or "").rpartition(".")[2]
            self.lookups.append(plugin)
            if plugin == "vars":
                yield from (Use(name, None, base.lineno) for name in map(_constant, base.args[1:]) if name)
            children = [*base.args[1:], *base.kwargs, *children]
        else:
            key = _constant(base.key) if isinstance(base, nodes.Pair) else None
            if isinstance(base, nodes.Pair) and key and is_setting(key):
                uses = tuple(self._uses(base.value, local))
                self.pairs.append(Spelt(key, base.lineno, Value(uses, bool(uses) and _passes_on(base.value)), self._conditions))
            constant = _constant(base)
            if constant:
                self.constants.append((constant, base.lineno))
            children = [*base.iter_child_nodes(), *children]
        for child in children:
            yield from self._uses(child, local)


def _split(output: Sequence[Union[_Literal, Value]]) -> Tuple[Tuple[Spelt, ...], Tuple[Value, ...]]:
    """Gives each setting's name the expressions that follow it, up to the next name or the end of the output line."""
    settings: List[Spelt] = []
    unnamed: List[Value] = []
    # gap is the literal text since the last setting's name, and None once that setting's value has ended.
    gap: Optional[str] = None
    in_comment, at_line_start = False, True
    for part in output:
        if isinstance(part, Value):
            at_line_start = False
            if in_comment:
                continue
            if gap is None:
                unnamed.append(part)
                continue
            last = settings[-1]
            unchanged = part.passes_on and not last.value.uses and not re.search(r"\w", gap.replace("value", ""))
            settings[-1], gap = last._replace(value=Value(last.value.uses + part.uses, unchanged)), gap + "x"
            continue
        for offset, line in enumerate(part.text.split("\n")):
            if offset:
                in_comment, at_line_start = False, True
                # In a manifest, "name: NO_PROXY" has its value on the next line.
                gap = "" if gap is not None and not gap.strip("\"' \r") and line.lstrip().startswith("value:") else None
            in_comment = in_comment or at_line_start and line.lstrip().startswith(("#", ";", "//"))
            at_line_start = at_line_start and not line.strip()
            start = 0
            for found in [] if in_comment or "prox" not in line.lower() else _SETTING.finditer(line):
                settings.append(Spelt(found.group(1), part.line + offset, Value((), False), part.conditions))
                gap, start = "", found.end()
            if gap is not None:
                # Text that is added to a variable's value makes this line more than a messenger.
                if settings[-1].value.uses and re.match(r"[^\s\"';<]*\w", line[start:]):
                    settings[-1] = settings[-1]._replace(value=settings[-1].value._replace(passes_on=False))
                gap += line[start:]
    return tuple(settings), tuple(unnamed)
