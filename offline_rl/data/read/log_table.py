"""A log with one row per transition."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from offline_rl.arrays import Array
from offline_rl.config.schema import DatasetSpec
from offline_rl.data.allowed import with_allowed
from offline_rl.data.dataset import Dataset
from offline_rl.data.field_reader import refuse_free_text
from offline_rl.data.identifiers import PERSONAL, refuse_identifiers
from offline_rl.data.read.assemble import assemble
from offline_rl.data.read.columns import Columns
from offline_rl.data.read.episodes import Marks, Order, order_rows
from offline_rl.data.read.events import UNEARNED, fold_events
from offline_rl.data.read.payments import marks_blanks, read_payments
from offline_rl.data.read.state_columns import described, read_states, refuse_lookalikes
from offline_rl.data.read.structure import ORDER_ROWS
from offline_rl.data.read.surroundings import read_surroundings
from offline_rl.data.read.suspects import refuse_leaks
from offline_rl.data.read.unused_marks import refuse_other_order, refuse_unused_marks, remarks
from offline_rl.data.read.wide import lengthen
from offline_rl.data.rows import Evidence, Rows
from offline_rl.data.sheet import Sheet, key
from offline_rl.data.spaces import Labels, Space, Vectors
from offline_rl.errors import InputError

VAGUE_END_FLAGS = ("done", "dones", "terminal", "terminals", "terminations", "is_terminal")
STRAY = (
    "only the row that closes an episode may lack an action. If doing nothing is an action, give it a name. "
    "If such rows hold rewards for the decision before them, set dataset.events=true"
)


def read_log(sheet: Sheet, spec: DatasetSpec, extra: Sequence[str] = ()) -> Dataset:
    if spec.gaps is None and (spec.columns.duration or spec.gamma_per):  # Its steps are uneven by nature.
        spec = spec.model_copy(update={"gaps": "none"})
    if not spec.wide:
        return _read_events(sheet, spec, extra)
    long = lengthen(sheet, spec)
    dataset = _read_events(
        long.sheet, spec.model_copy(update={"columns": long.columns, "endings": "truncated"}), extra
    )
    account = dataset.accounted.with_unread("rows without any action", long.undecided, long.undecided)
    known = replace(dataset.circumstances, episode_column=None)
    dataset = replace(dataset, notes=(long.note, *dataset.notes), stages=long.stages, circumstances=known)
    return dataset.with_account(account)


def _read_events(sheet: Sheet, spec: DatasetSpec, extra: Sequence[str]) -> Dataset:
    columns = Columns(sheet, spec.columns, _named(sheet, spec, "ignore"), proposes=True)
    paid = [
        columns.required("reward"),
        *(columns.vector("outcomes", "outcomes") if spec.columns.outcomes else ()),
    ]
    acted = (columns.vector("action", "action") or [columns.required("action")])[0]
    folded = fold_events(columns, acted, paid, spec.events)
    dataset = _read_decisions(replace(columns, sheet=folded.sheet), spec, acted, paid, extra)
    account = replace(dataset.accounted, rows=dataset.accounted.rows + folded.rows)
    note = f"{folded.rows:,} rows have no action. Their rewards are added to the decision before them."
    notes = (note,) * bool(folded.rows) + dataset.notes
    return replace(dataset, notes=notes).with_account(account.with_unread(UNEARNED, *folded.unearned))


def _named(sheet: Sheet, spec: DatasetSpec, option: str) -> list[str]:
    return [sheet.require(name, f"It was named by dataset.{option}.") for name in getattr(spec, option) or ()]


def _read_decisions(
    columns: Columns, spec: DatasetSpec, acted: str, paid: list[str], extra: Sequence[str]
) -> Dataset:
    sheet, (reward, *outcomes), action_names = columns.sheet, paid, columns.vector("action", "action")
    categories, trusted = (_named(sheet, spec, option) for option in ("categories", "trusted"))
    declared = frozenset(map(key, [*categories, *filter(sheet.is_numeric, trusted)]))
    _erase_missing_closers(columns, acted)
    unacted = sheet.blank(acted)
    space, obs, next_obs, next_missing, stateless = read_states(columns, unacted, categories)
    marks = replace(_marks(columns, unacted, obs, next_obs), gaps=spec.gaps, endings=spec.endings)
    if marks.ids is None and marks.steps is None and marks_blanks(sheet, columns.one("truncated"), reward):
        marks = replace(marks, truncated=None)  # Each row is a decision, and only its outcome is cut off.
    if marks.clocked and not action_names:
        marks = replace(marks, actions=sheet.factorized(acted)[0])
    order = order_rows(marks, sheet)
    _require_known_order(sheet, marks, order)
    if (stray := order.to_file_order(unacted[order.rows] & ~order.last)).any():
        sheet.refuse(acted, stray, STRAY)
    _refuse_stored_ids(columns, space, acted, order, declared)
    if isinstance(space, Vectors):
        refuse_free_text(sheet, space, obs, declared)

    if marks.ids is None and unacted.any():
        _refuse_loose_rows(sheet, acted, reward, marks, stateless)

    action_space: Space
    if action_names:
        action_space = Vectors.unbounded(len(action_names), action_names)
        actions = columns.matrix(action_names, ~unacted)
    else:
        action_space, (actions,) = columns.labels([columns.required("action")], ~unacted, "action")
    for labelled in (space, action_space):
        refuse_lookalikes(sheet.name, labelled, declared)
    payments = {name: read_payments(sheet, name, order, unacted, spec.blanks) for name in paid}
    moved = payments[reward].moved
    notes = (
        (f"{moved:,} closing rows hold a reward, which is added to that of the step before.",)
        if moved
        else ()
    )
    # A closing row without a state tells of nothing that follows, unless that is the end.
    followed = order.followed & ~np.append((stateless[order.rows] & ~order.terminated)[1:], False)
    propensity, step = columns.one("propensity"), columns.one("step")
    carried = [sheet.require(name) for name in extra] or [
        header for header in sheet.headers if re.match(r"(?i)target[\s_]\S", header)
    ]

    def ordered(values: Array | None) -> Array | None:
        return None if values is None else values[order.rows]

    rows = Rows(
        space,
        action_space,
        obs=obs[order.rows],
        actions=actions[order.rows],
        rewards=payments[reward].amounts,
        terminated=order.terminated,
        episode=order.episode,
        next_obs=ordered(next_obs),
        next_missing=ordered(next_missing),
        propensities=ordered(sheet.numbers(propensity, ~unacted) if propensity else None),
        observation_only=unacted[order.rows],
        followed=followed,
        weights=_weights(columns, order, unacted),
        evidence=Evidence(
            marks.ids is not None,
            order.steps,
            ordered(marks.starts),
            ordered(marks.truncated),
            counter=order.counter,
            unbroken=spec.gaps == "none",
            endings_known=bool(spec.endings) or marks.truncated is not None,
        ),
        # Gaps stay NaN here: they matter only if policy=columns reads these columns.
        extra_columns={name: sheet.numbers_or_nan(name)[order.rows] for name in carried},
        outcomes={name: payments[name].amounts for name in outcomes},
        table_at=lambda chosen: sheet.table(order.rows[chosen]),
        step_column=None if not step or sheet.holds_dates(step) else step,
        notes=(*order.notes, *notes, *described(space)),
        locate=lambda row: sheet.locate(int(order.rows[row])),
    )
    roles = ("episode", "step", "terminated", "truncated", "start", "weight", "propensity")
    played = [role for role in roles if columns.one(role)] + ["next"] * (next_obs is not None)
    explained = (
        order.terminated if marks.truncated is None else order.terminated | marks.truncated[order.rows]
    )
    del obs, next_obs, marks  # The rows hold ordered copies.
    rows = with_allowed(rows, sheet, order.rows, list(columns.ignored))
    mapped = [columns.one(role) for role in ("cluster", "duration", "time")]
    unused = [header for header in sheet.unread if columns.unless_ignored(header) and header not in mapped]
    around = read_surroundings(columns, spec, order, unused, rows.actions, ~unacted[order.rows])
    blanks = {name: own.blank for name, own in payments.items() if own.blank.any()}
    rows = replace(rows, circumstances=replace(around, blanks=blanks))
    unsaid = [header for header in unused if not (blanks and marks_blanks(sheet, header, reward))]
    found = remarks(sheet, unsaid, played, isinstance(space, Vectors))
    dataset = assemble(sheet.name, replace(rows, warnings=(*rows.warnings, *found.warnings)))
    if not spec.endings:
        refuse_unused_marks(
            sheet, [*unused, *filter(columns.unless_ignored, outcomes)], order, explained, rows.obs
        )
    if "episode" in played and not {"step", "next"} & set(played):
        refuse_other_order(sheet, unused, order)
    if spec.columns.obs:
        refuse_leaks(sheet.name, dataset.transitions, trusted)
    return replace(dataset, notes=(*dataset.notes, *found.notes), declared=declared)


def _refuse_loose_rows(sheet: Sheet, acted: str, reward: str, marks: Marks, stateless: Array) -> None:
    """With nothing to tie it to an episode, a row without an action may be a total or a footnote."""
    loose = marks.closing & (stateless | (np.nan_to_num(sheet.numbers_or_nan(reward)) != 0))
    if marks.terminated is not None:
        loose &= ~marks.terminated
    if loose.any():
        sheet.refuse(acted, loose, "the row closes no episode, so remove it if it is a total or a note")


def _refuse_stored_ids(
    columns: Columns, space: Space, acted: str, order: Order, declared: Collection[str]
) -> None:
    sheet, episode = columns.sheet, order.to_file_order(np.cumsum(order.last) - order.last)
    refuse_identifiers(sheet, [acted], None, declared, "the actions")
    if isinstance(space, Labels):  # A finite task may well give each episode a state of its own.
        state = columns.required("state")
        personal = re.fullmatch(PERSONAL, key(state)) or state == columns.one("episode")
        refuse_identifiers(sheet, [state], episode if personal else None, declared, "the state")
    elif space.fields or columns.mapping.obs:
        refuse_identifiers(sheet, space.names, episode, declared, "dataset.columns.obs")


def _require_known_order(sheet: Sheet, marks: Marks, order: Order) -> None:
    files = sheet.file_of_rows()
    if files is None or order.last.all() or (marks.ids is not None and marks.steps is not None):
        return
    if marks.ids is None or (np.diff(files[order.rows]) != 0)[~order.last[:-1]].any():
        raise InputError(f"{sheet.name} spreads its rows over files, which loses their order. {ORDER_ROWS}")


def _erase_missing_closers(columns: Columns, acted: str) -> None:
    """NA is a missing action if it only ever closes an episode. Anywhere else it is a label."""
    sheet = columns.sheet
    missing = sheet.spelt_missing(acted)
    if missing.any():
        nothing = np.zeros(len(sheet), dtype=np.int64)
        marks = _marks(columns, sheet.blank(acted), nothing, None, missing)
        order = order_rows(replace(marks, gaps="none"), sheet)
        if (missing[order.rows] & (~order.last | np.append(True, order.last[:-1]))).any():
            return
    if (closing := missing | sheet.blank(acted)).any():
        roles = ("state", "next_state", "reward", "step", "propensity", "weight")
        vectors = [*columns.vector("obs", "state"), *columns.vector("action", "action")]
        for column in {acted, *vectors, *filter(None, map(columns.one, roles))}:
            sheet.erase(column, closing & sheet.spelt_missing(column))


def _weights(columns: Columns, order: Order, unacted: Array) -> Array | None:
    sheet, column = columns.sheet, columns.one("weight")
    if column is None:
        return None
    weights = sheet.numbers(column, ~unacted)
    if (weights < 0).any() or not weights.any():
        sheet.refuse(column, weights < 0, "weights must be 0 or more, and not all 0")
    weights, acted = weights[order.rows], ~unacted[order.rows]
    if (uneven := np.append(False, (np.diff(weights) != 0) & ~order.last[:-1]) & acted).any():
        sheet.refuse(column, order.to_file_order(uneven), "all the rows of an episode need the same weight")
    # Fractions count nothing, and the log is no larger or smaller for them.
    return np.asarray(weights / weights[weights > 0].mean() if (weights % 1).any() else weights)


def _marks(
    columns: Columns, unacted: Array, obs: Array, next_obs: Array | None, unnumbered: Array | None = None
) -> Marks:
    """``unnumbered`` rows may yet turn out to be closing ones, and so may lack a step."""
    sheet = columns.sheet
    terminated, truncated = columns.flags("terminated"), columns.flags("truncated")
    vague = next(filter(columns.unless_ignored, map(sheet.find, VAGUE_END_FLAGS)), None)
    if terminated is None and vague and vague != columns.one("truncated"):
        raise InputError(
            f"{sheet.name}: column {vague} may mean that nothing follows, or that the record "
            f"stops. Set dataset.columns.terminated={vague} or dataset.columns.truncated={vague}."
        )
    ids, step = columns.one("episode"), columns.one("step")
    unmapped = [
        h
        for h in sheet.headers
        if re.match(r"episode|traj", key(h)) and h != ids and columns.unless_ignored(h)
    ]
    if ids is None and unmapped and unmapped[0] not in columns.mapping.model_dump().values():
        raise InputError(
            f"{sheet.name}: if column {unmapped[0]} identifies episodes, set "
            f"dataset.columns.episode={unmapped[0]}; otherwise map it to its role or rename it."
        )
    everywhere = np.ones(len(sheet), dtype=bool)
    optional = unacted if unnumbered is None else unacted | unnumbered
    if step and optional.any():
        sheet.erase(step, optional & sheet.spelt_missing(step))
    return Marks(
        ids=columns.labels([ids], everywhere, "episode")[1][0] if ids else None,
        steps=sheet.times(step, optional) if step else None,
        clocked=bool(step and sheet.holds_dates(step)),
        starts=columns.flags("start"),
        terminated=terminated,
        truncated=truncated,
        closing=unacted,
        obs=obs,
        next_obs=next_obs,
        step_column=step,
    )
