"""Guesses the roles of a table's columns, for the message that asks for them to be mapped."""

import re
import shlex

from offline_rl.data.ignored_columns import NAMES, SUBJECTS
from offline_rl.data.sheet import Sheet, key
from offline_rl.data.wide import stem_of
from offline_rl.spec.schema import ColumnsSpec

MOST_LISTED = 40
PATTERNS = {
    "episode": rf"{NAMES['episode']}|({SUBJECTS}|account|member|cust)(id|idx|no|number)?|id",
    "step": rf"{NAMES['step']}|month|week|day|period|visit|quarter|date|datetime|ts|.*(date|time)",
    "reward": r"r|y|u|.*(reward|profit|margin|revenue|outcome|payoff|utility|click|conver(sion|ted)).*|value",
    "action": r"a|.*(action|offer|treatment|arm|decision|choice|intervention|variant|dose)s?(id)?|item(id)?",
    "terminated": rf"{NAMES['terminated']}|(has|is)?(churn(ed)?|died|dead|death|left|ended|cancell?ed)",
    "truncated": NAMES["truncated"],
    "propensity": rf"{NAMES['propensity']}|prob(ability)?|p",
}


def proposal(sheet: Sheet, mapping: ColumnsSpec) -> str:
    """The overrides that the command lacks, as a shell takes them."""
    given = {role: value for role, value in mapping.model_dump().items() if value}
    used = {key(name) for value in given.values() for name in (value if isinstance(value, list) else [value])}
    free = [
        h
        for h in sheet.headers
        if h and key(h) not in used and not re.match(r"(?i)allowed.|target[\s_]|unnamed", h)
    ]
    stems = [found[0] for header in free if (found := stem_of(header))]
    guesses: dict[str, str] = {}
    staged = [stem for stem in stems if re.fullmatch(PATTERNS["action"], key(stem)) and stems.count(stem) > 1]
    if staged and key(staged[0]) != "action" and "action" not in given:
        guesses["wide"] = "true"
        free = list(dict.fromkeys(f[0] if (f := stem_of(h)) and stems.count(f[0]) > 1 else h for h in free))
    real = set(sheet.headers)
    for role, pattern in PATTERNS.items():
        standard = [h for h in free if re.fullmatch(rf"{role}\d*", key(h))]
        fitting = [h for h in free if re.fullmatch(pattern, key(h)) and not re.match("last|prev", key(h))]
        if role == "episode":
            fitting = [h for h in fitting if h in real and sheet.distinct(h) > 2]
            free = [h for h in free if h not in fitting]
            fitting = [h for h in fitting if sheet.distinct(h) < len(sheet)] if not guesses else []
        if role not in given and not standard and (fitting or role in ("action", "reward")):
            chosen = min(fitting, key=lambda h: (key(h).endswith(("date", "time")), len(h)), default="NAME")
            guesses[f"columns.{role}"] = _quoted(chosen)
            standard = [chosen]
        # Any other outcome would leak into the state.
        free = [h for h in free if h not in standard and (role != "reward" or h not in fitting)]
    free = [
        h for h in free if not re.match(r"next|start$", key(h)) and (h not in real or sheet.distinct(h) > 1)
    ]
    if not {"obs", "state"} & given.keys() and not any(re.fullmatch(r"state|obs\d+", key(h)) for h in free):
        guesses["columns.obs"] = f"[{','.join(map(_quoted, _grouped(free)[:MOST_LISTED] or ['NAME']))}]"
    return " ".join(shlex.quote(f"dataset.{name}={value}") for name, value in guesses.items())


def _grouped(headers: list[str]) -> list[str]:
    """A run of numbered columns goes by its stem."""
    stems = [re.sub(r"[\s_.]*\d+$", "", header) for header in headers]
    runs = {stem for stem in stems if stem and stem not in headers and stems.count(stem) > 3}
    return list(dict.fromkeys(s if s in runs else h for h, s in zip(headers, stems, strict=True)))


def _quoted(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) and name.lower() not in (
        "null",
        "true",
        "false",
    )
    return name if plain else '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
