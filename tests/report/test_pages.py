"""The pages and the dashboard, in a real browser."""

import re
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from offline_rl.tracking import store
from tests.browser import BROKEN_WORDS, at_width, chromium, dashboard

pytestmark = pytest.mark.long
SWEEP = ["-m", "algorithm=optidice,bc", "algorithm.alpha=0.01,1", "dataset=frozen_lake", "seed=0,1"]


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent.trim())", selector
    )


def test_the_printed_link_opens_on_the_runs_with_their_columns_and_charts(cli, client):
    status, out, _ = cli(*SWEEP)
    assert status == 0
    assert "true value" in out
    (parent,) = client.search_runs(["1"], "tags.sweep_parent != ''")
    assert [each.path for each in client.list_artifacts(parent.info.run_id)] == ["index.html"]
    with dashboard(store.resolve_uri(None)) as address, chromium() as browser:
        at_width(browser, address + re.search(r"http://127\.0\.0\.1:5000(\S+)", out)[1], 1920)
        waiting, wanted = WebDriverWait(browser, 90), {"estimate", "true_value", "error", "verdict"}
        waiting.until(lambda _: wanted <= set(texts(browser, "[role=columnheader]")))
        waiting.until(lambda _: any("algorithm: bc" in cell for cell in texts(browser, "[role=gridcell]")))
        assert {"reliable", "uncertain", "cannot_answer"} & set(texts(browser, "[role=gridcell]"))
        browser.save_screenshot("runs.png")
        browser.execute_script("document.querySelector('input[value=CHART]').click()")
        waiting.until(lambda _: {"estimate", "true_value"} <= set(texts(browser, "h4")))
        waiting.until(lambda _: len(texts(browser, ".js-plotly-plot .bars .point")) >= 2 * 3)
        browser.save_screenshot("charts.png")


def test_no_page_breaks_a_number_or_a_word_and_the_table_sorts(cli):
    name = "<b>lake</b>"
    assert cli(*SWEEP, f"tracking.experiment='{name}'", "hydra.sweep.dir=sweep").status == 0
    assert cli(name, program="offline-rl-report").status == 0
    assert cli("dataset=taxi", "algorithm=auto", "dataset.episodes=20", "hydra.run.dir=auto").status == 0
    (index,) = Path("reports").glob("*/index.html")
    with chromium() as browser:
        for page in (Path("auto/report.html"), Path("sweep/0-0/report.html"), index):
            for width in (400, 1000):
                at_width(browser, page.absolute().as_uri(), width)
                assert browser.execute_script(BROKEN_WORDS) == []
                assert browser.execute_script("return document.documentElement.scrollWidth") <= width
                assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        assert texts(browser, "h1") == [name]
        assert len(texts(browser, "svg")) == 2
        column = texts(browser, "th").index("true value") + 1
        for descending in (False, True):
            browser.find_element(By.CSS_SELECTOR, f"th:nth-child({column})").click()
            values = [float(cell.split()[0]) for cell in texts(browser, f"td:nth-child({column})")]
            assert values == sorted(set(values), reverse=descending)
