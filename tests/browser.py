"""Chromium, and MLflow's dashboard, both kept to loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from selenium import webdriver

QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
BROKEN_WORDS = """
const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
  const node = texts.currentNode, range = document.createRange();
  for (const word of node.data.matchAll(/-?\\d[\\d.,]*(e[-+]?\\d+)?|[A-Za-z]+/g)) {
    range.setStart(node, word.index);
    range.setEnd(node, word.index + word[0].length);
    const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
    if (lines.size > 1 && !node.parentNode.closest("svg")) broken.push(word[0]);
  }
}
return broken;
"""


@contextmanager
def chromium():
    """Both programs are named, since Selenium would otherwise download its own."""
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (*QUIET, "--no-sandbox") if os.geteuid() == 0 else QUIET:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        # The dashboard's assistant would have the server look for language models on other ports.
        browser.execute_cdp_cmd("Network.enable", {})
        browser.execute_cdp_cmd(
            "Network.setBlockedURLs", {"urls": ["*/mlflow/assistant/*", "*gateway-proxy*"]}
        )
        yield browser


def at_width(browser, url, width, height=900):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get(url)


@contextmanager
def dashboard(uri):
    """Gives its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", uri, "--workers", "1"]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    quiet["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    address, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        env=os.environ | quiet,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), direct.open(f"{address}/health", timeout=5):
                    break
                time.sleep(0.3)
            yield address
        finally:
            os.killpg(server.pid, signal.SIGKILL)
