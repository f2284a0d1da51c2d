"""Finds a project's proxy sites: the tasks that can reach the network, and the tasks, plays and templates that use a proxy variable."""

import collections
import hashlib
import json
from typing import Dict, FrozenSet, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

from . import expressions
from .documents import Json, Project, entries_in, read_text
from .network import reaches_network
from .outline import Entry, Outline, role_of
from .tracing import NOT_CONTENT

# These keywords hold Jinja expressions without braces.
_CONDITIONS = {"when", "failed_when", "changed_when", "until", "that", "var"}
# These keywords name things. They do not make a task a site.
_LABELS = {"notify", "listen", "tags", "register", "role"}

# A site can use hundreds of variables, so their digests are kept short.
_PART_LENGTH = 10

# A reference is a variable's name, and the key that is taken from it if there is one.
Reference = Tuple[str, Optional[str]]


class Content(NamedTuple):
    """What a YAML value or a template amounts to."""

    references: FrozenSet[Reference]
    # spells_proxy marks one that has the name of a proxy variable as a key or in its text.
    spells_proxy: bool
    fetches: bool
    digest: str


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _spelt_lines(text: expressions.Text) -> List[int]:
    named = [(setting.name, setting.line) for setting in text.settings] + list(text.constants)
    return [line for name, line in named if expressions.is_proxy_variable(name)]


def _text_content(text: expressions.Text) -> Content:
    return Content(frozenset((use.name, use.key) for use in text.uses), bool(_spelt_lines(text)), "url" in text.lookups, _digest(text.meaning))


class _Sites:
    def __init__(self, outline: Outline, given: Iterable[Tuple[object, object]]) -> None:
        self._outline = outline
        self._contents: Dict[Tuple[int, bool], Tuple[object, Content]] = {}
        self._summaries: Dict[Tuple[Reference, Optional[str]], Content] = {}
        self._proxy_references = self._find_proxy_references(given)

    def _content(self, value: object, is_condition: bool = False) -> Content:
        if isinstance(value, str):
            text = expressions.parse("{{ %s }}" % value if is_condition and "{{" not in value else str(value))
            return _text_content(text or expressions.plain(str(value)))
        if not isinstance(value, (dict, list)):
            # To print a value of the vault would try to decrypt it.
            return Content(frozenset(), False, False, _digest(str(getattr(value, "_ciphertext", value))))
        # YAML aliases can repeat a value a great many times. Keeping the value keeps its id from being used again.
        memo = (id(value), is_condition)
        if memo not in self._contents:
            self._contents[memo] = (value, self._content(None))
            items = sorted(value.items(), key=lambda item: str(item[0])) if isinstance(value, dict) else [(None, item) for item in value]
            parts = [(key, self._content(item, key in _CONDITIONS or key is None and is_condition)) for key, item in items]
            self._contents[memo] = (value, Content(
                frozenset().union(*(part.references for _, part in parts)),
                any(expressions.is_proxy_variable(key) or part.spells_proxy and key not in _LABELS for key, part in parts),
                any(part.fetches for _, part in parts), _digest([(str(key), part.digest) for key, part in parts])))
        return self._contents[memo][1]

    def _find_proxy_references(self, given: Iterable[Tuple[object, object]]) -> Set[Reference]:
        """Finds the references whose values come from a proxy variable, through any number of others."""
        from_scenario: Dict[object, List[object]] = collections.defaultdict(list)
        for name, value in given:
            from_scenario[name].append(value)
        contents = [self._content(entry.keywords) for entry in self._outline.entries] + list(map(_text_content, self._outline.templates.values()))
        users: Dict[Reference, List[Reference]] = {reference: [] for content in contents for reference in content.references}
        unvisited, pending = list(users), []
        while unvisited:
            reference = unvisited.pop()
            parts = [self._summary(reference, None), self._content(from_scenario.get(reference[0]))]
            if any(map(expressions.is_proxy_variable, reference)) or any(part.spells_proxy for part in parts):
                pending.append(reference)
            for used in parts[0].references | parts[1].references:
                if used not in users:
                    unvisited.append(used)
                users.setdefault(used, []).append(reference)
        found: Set[Reference] = set()
        while pending:
            reference = pending.pop()
            if reference not in found:
                found.add(reference)
                pending += users[reference]
        return found

    def _values(self, reference: Reference, role: Optional[str]) -> List[object]:
        """Lists all that a reference may stand for. A role that defines a variable itself does not see another role's variable of that name."""
        name, key = reference
        by_role = self._outline.definitions.get(name, {})
        lists = [by_role[role], by_role.get(None, [])] if role and role in by_role else by_role.values()
        return [value[key] if isinstance(value, dict) and key in value else value for values in lists for value in values]

    def _summary(self, reference: Reference, role: Optional[str]) -> Content:
        memo = (reference, role if role in self._outline.definitions.get(reference[0], ()) else None)
        if memo not in self._summaries:
            self._summaries[memo] = self._content(self._values(*memo))
        return self._summaries[memo]

    def _digests(self, content: Content, file: str) -> Json:
        """Covers a site and every definition of the variables that it uses, directly or not: as a whole, and each variable apart."""
        role = role_of(file)
        digests: Dict[Reference, str] = {}
        pending = list(content.references)
        while pending:
            reference = pending.pop()
            if reference not in digests:
                summary = self._summary(reference, role)
                digests[reference] = summary.digest
                pending += summary.references
        return {
            "content": content.digest, "digest": _digest(content.digest, sorted(digests.values())),
            "parts": sorted(_digest(reference, digest)[:_PART_LENGTH] for reference, digest in digests.items()),
        }

    def _texts(self, entry: Entry, value: object, hops: int = 2) -> Iterator[str]:
        """Yields the strings in a value, in the script that it names, and in the variables that it uses."""
        file = entry.location["file"]
        texts = [text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str) and text.strip()]
        yield from texts
        for text in texts if entry.action == "script" else []:
            yield from (read_text(self._outline.files[script]) or "" for script in self._outline.find(text.split()[0], file))
        references = {reference for text in texts for reference in self._content(text).references} if hops else ()
        for reference in references:
            for defined in self._values(reference, role_of(file)):
                yield from self._texts(entry, defined, hops - 1)

    def _site_content(self, entry: Entry) -> Optional[Content]:
        """Gives what a play or a task amounts to, if it is a site."""
        keywords = {key: value for key, value in entry.keywords.items() if key != "name"}
        whole = self._content(keywords)
        # A file that is only named after the proxy, such as a template, makes no site of the task.
        spelt = {key: value for key, value in keywords.items() if key in ("environment", "vars", "roles", "loop") or str(key).startswith("with_")}
        spelt["args"] = {key: value for key, value in entry.args.items() if key not in NOT_CONTENT}
        if self._content(spelt).spells_proxy or whole.references & self._proxy_references or whole.fetches:
            return whole
        return whole if reaches_network(entry.action, entry.args, lambda value: self._texts(entry, value)) else None

    def find(self) -> List[Json]:
        sites = []
        renderers: Dict[str, List[Entry]] = collections.defaultdict(list)
        for entry in self._outline.entries:
            if not entry.location:
                continue
            if entry.action == "template" and isinstance(entry.args.get("src"), str):
                for template in self._outline.find(entry.args["src"], entry.location["file"]):
                    renderers[template].append(entry)
            content = self._site_content(entry)
            if content:
                label = entry.keywords.get("name")
                sites.append(dict(
                    entry.location, **entry.context, kind=entry.kind, name=label if isinstance(label, str) else entry.action,
                    **self._digests(content, entry.location["file"])))
        for file, text in self._outline.templates.items():
            lines = _spelt_lines(text) + [use.line for use in text.uses if (use.name, use.key) in self._proxy_references]
            if lines:
                # To send a template to another file, or under another condition, changes what it does.
                content = _text_content(text)
                content = content._replace(digest=_digest(content.digest, [self._content(task.keywords).digest for task in renderers[file]]))
                sites.append({
                    "kind": "template", "file": file, "line": min(lines), "name": "",
                    **self._digests(content, file), "rendered_by": [task.location for task in renderers[file]],
                })
        _identify(sites)
        return sites


def _identify(sites: List[Json]) -> None:
    """Names each site by its file and its name. Those that share both are told apart by content, so that their order does not matter."""
    for site in sites:
        site["id"] = "%s:%s:%s" % (site["kind"], site["file"], site["name"])
    sharing = collections.Counter(site["id"] for site in sites)
    seen: Dict[str, int] = collections.Counter()
    for site in sites:
        content = site.pop("content")
        if sharing[site["id"]] > 1:
            shared = "%s:%s" % (site["id"], content)
            seen[shared] += 1
            site["id"] = "%s:%d" % (shared, seen[shared])
        site["parts"].append(_digest(site["id"], content)[:_PART_LENGTH])


def analyse(project: Project, playbooks: List[str], variable_files: List[str]) -> Json:
    """Analyses a project. variable_files are JSON files with the scenario's variables, which may hand the proxy to the project's."""
    given = []
    for path in variable_files:
        with open(path, encoding="utf-8") as file:
            given += [(key, value) for key, value in entries_in(json.load(file)) if isinstance(value, str)]
    outline = Outline(project, playbooks)
    return {
        "sites": _Sites(outline, given).find(), "unread": sorted(outline.unread),
        "tags": sorted(outline.tags), "groups": sorted(outline.groups),
    }
