"""One clean log, saved in many ways. Each gives the clean answer, or is refused."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offline_rl
from offline_rl import InputError
from tests.data.test_presumptions import always, promotions, widened

STAGES, LEAVING = 6, 0.15
TRUTH = sum((1 - LEAVING) ** stage * (16 - stage) for stage in range(STAGES))
CLEAN = promotions(STAGES, 4000).assign(
    gone=lambda rows: np.random.default_rng(1).random(len(rows)) < LEAVING * (rows.action == "promo")
)
CLEAN = CLEAN[CLEAN.groupby("episode").gone.cumsum() - CLEAN.gone == 0].reset_index(drop=True)
MONTHS = CLEAN.episode % 12 + CLEAN.step
MONDAYS = pd.Timestamp("2020-11-30") + pd.to_timedelta(7 * MONTHS, unit="D")
STEPS = {
    "from 0": CLEAN.step,
    "from 1": CLEAN.step + 1,
    "tens": 10 * CLEAN.step,
    "planned visits": CLEAN.step.map(dict(enumerate([0, 1, 3, 6, 12, 24]))),
    "years": 2010 + MONTHS,
    "yyyymm": (2022 + MONTHS // 12) * 100 + MONTHS % 12 + 1,
    "yymm": (22 + MONTHS // 12) * 100 + MONTHS % 12 + 1,
    "yyyyq": (2020 + MONTHS // 4) * 10 + MONTHS % 4 + 1,
    "yyyyww": MONDAYS.dt.strftime("%G%V").astype(int),
    "yyyymmdd": MONDAYS.dt.strftime("%Y%m%d").astype(int),
    "dates": MONDAYS.dt.strftime("%Y-%m-%d"),
    "month alone": MONTHS % 12 + 1,
}
EXTRAS = {
    "noise": np.random.default_rng(2).normal(size=len(CLEAN)),
    "region": CLEAN.episode % 3,
    "contact": CLEAN.episode.map("p{}@example.org".format),
    "revenue": CLEAN.reward + 1,
}


def estimate(frame, **options):
    log = offline_rl.load_dataset(frame, **options)
    return offline_rl.evaluate(log, always("promo"), "fqe", gamma=1, horizon=STAGES).estimate


def test_the_clean_log_gives_the_truth():
    assert estimate(CLEAN, columns={"terminated": "gone"}) == pytest.approx(TRUTH, rel=0.025)


@pytest.mark.long
@settings(max_examples=80)
@given(
    steps=st.sampled_from(list(STEPS)),
    missing=st.sampled_from([0, 0, 0.002, 0.05]),
    flag=st.sampled_from(["gone", "terminated", "done", "x"]),
    spelt=st.sampled_from([(0, 1), ("no", "yes"), (None, "TRUE")]),
    mapped=st.sampled_from([True, True, False]),
    extras=st.sets(st.sampled_from(list(EXTRAS))),
    layout=st.sampled_from(["long", "by date", "wide"]),
)
def test_every_saving_gives_the_clean_answer_or_a_refusal(
    steps, missing, flag, spelt, mapped, extras, layout
):
    frame = CLEAN.assign(**{name: EXTRAS[name] for name in sorted(extras)})
    frame[flag] = frame.pop("gone").map(dict(zip([False, True], spelt, strict=True)))
    columns, whole = {"terminated": flag} if mapped else {}, layout == "wide" or not missing
    if layout == "wide":
        frame = widened(frame, "episode", "step", list(frame.columns.drop(["episode", "step"])))
    else:
        kept = (np.random.default_rng(3).random(len(frame)) >= missing) | (frame.step == 0)
        kept |= CLEAN.gone  # No table could show that its last row is missing.
        frame = frame.assign(step=STEPS[steps])[kept]
        frame = frame.iloc[np.argsort(MONTHS[kept], kind="stable")] if layout == "by date" else frame
    must_open = mapped and whole and (layout == "wide" or steps not in ("yymm", "month alone"))
    with suppress(*[InputError] * (not must_open)):
        found = estimate(frame, columns=columns, wide=layout == "wide")
        clean = estimate(CLEAN, columns={"terminated": "gone"})
        assert found == pytest.approx(clean, rel=1e-9 if whole else 0.015)
