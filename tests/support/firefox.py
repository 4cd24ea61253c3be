"""The system's own Firefox, driven through WebDriver BiDi, which Playwright cannot do yet."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from websockets.sync.client import connect

from support.pipelines import until

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")

# It calls nobody: it resolves no name, and all but loopback goes to a proxy on a closed port.
QUIET = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.startup.page": 0,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Tab:
    """Elements are named by CSS selectors, and waited for."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        if reply["type"] == "error" and method == "script.evaluate":  # the page is being replaced
            return {}
        assert reply["type"] == "success", reply
        return reply["result"]

    def _evaluate(self, expression):
        options = {"target": {"context": self._context}, "awaitPromise": False}
        return self._send("script.evaluate", expression=expression, **options).get("result", {})

    def value(self, expression):
        return self._evaluate(expression).get("value")

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="none")

    def find(self, selector, text=""):
        script = (
            f"document.readyState == 'complete' && [...document.querySelectorAll({selector!r})]"
            f".find((it) => it.textContent.includes({text!r}))"
        )
        return {"sharedId": until(lambda: self._evaluate(script).get("sharedId"))}

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        self.value(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        presses = [{"type": it, "button": 0} for it in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *presses])

    def type(self, selector, text):
        self.click(selector)
        self._act(
            "key", [{"type": it, "value": key} for key in text for it in ("keyDown", "keyUp")]
        )

    def upload(self, selector, file):
        chosen = {"element": self.find(selector), "files": [str(file.resolve())]}
        self._send("input.setFiles", context=self._context, **chosen)


@contextmanager
def firefox(downloads):
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        settings = QUIET | {"browser.download.dir": str(downloads)}
        lines = (f"user_pref({json.dumps(it)[1:-1]});\n" for it in settings.items())
        Path(profile, "user.js").write_text("".join(lines))
        command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(
                    it[0] for line in process.stderr if (it := re.search(r"ws://\S+", line))
                )
                with connect(f"{address}/session", proxy=None, open_timeout=60) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()
