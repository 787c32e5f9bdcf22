"""An installed Firefox, offline and headless, driven by WebDriver BiDi on loopback.

Playwright wants its own build of Firefox. `Tab` has the few methods of its `Page` that tests use.
"""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import pytest

OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.documentServerURI": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "extensions.webservice.discoverURL": "",
    "media.gmp-manager.updateEnabled": False,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}
KEYS = {"Enter": "\ue007", "Backspace": "\ue003"}
SECONDS = 60


@contextmanager
def started(program, profile):
    connect = pytest.importorskip("websockets.sync.client").connect
    settings = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in OFFLINE.items())
    (profile / "user.js").write_text("".join(settings))
    flags = ["--headless", "--offline", "--no-remote", "--remote-debugging-port=0"]
    # Without the first, a released Firefox ignores `services.settings.server`.
    env = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1", "HOME": profile}
    log = profile / "output.txt"
    with log.open("w") as output:
        command = [program, *flags, "--profile", profile]
        process = subprocess.Popen(command, env=os.environ | env, stdout=output, stderr=output)
    try:
        address = until(lambda: re.search(r"listening on (ws://\S+)\n", log.read_text()))[1]
        with connect(f"{address}/session", proxy=None, max_size=None) as socket:
            yield Firefox(socket)
    finally:
        process.terminate()
        process.wait()


def until(condition):
    deadline = time.monotonic() + SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "Firefox took too long"
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.faults = []  # errors and messages in any page's console
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        own = next(self._ids)
        self._socket.send(json.dumps({"id": own, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(SECONDS))).get("id") != own:
            self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]


class Tab:
    def __init__(self, firefox, viewport):
        self._firefox = firefox
        self._context = firefox.send("browsingContext.create", type="tab")["context"]
        self._send("browsingContext.setViewport", viewport=viewport)

    def _send(self, method, **params):
        return self._firefox.send(method, context=self._context, **params)

    def goto(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def close(self):
        self._send("browsingContext.close")

    def evaluate(self, expression):
        answer = self._firefox.send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await ({expression})) ?? null))()",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def eval_on_selector(self, selector, function):
        return self.evaluate(f"({function})(document.querySelector({json.dumps(selector)}))")

    def eval_on_selector_all(self, selector, function):
        return self.evaluate(
            f"({function})([...document.querySelectorAll({json.dumps(selector)})])"
        )

    def inner_text(self, selector):
        return self.eval_on_selector(selector, "e => e.innerText")

    def wait_for_selector(self, selector):
        until(lambda: self.eval_on_selector(selector, "e => e?.checkVisibility()"))

    def click(self, selector):
        # Firefox scrolls to a field that was typed in a frame later, so wait until nothing moves.
        middle = """async e => {
            const frame = () => new Promise(requestAnimationFrame);
            let top;
            do {
                e.scrollIntoView({block: "center"});
                top = scrollY;
                await frame();
                await frame();
            } while (top !== scrollY);
            const box = e.getClientRects()[0];
            return {x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2)};
        }"""
        moves = [{"type": "pointerMove", **self.eval_on_selector(selector, middle)}]
        self._act(
            "pointer", moves + [{"type": t, "button": 0} for t in ("pointerDown", "pointerUp")]
        )

    def press(self, selector, key):
        self.eval_on_selector(selector, "e => e.focus()")
        self._type(KEYS[key])

    def fill(self, selector, text):
        self.eval_on_selector(selector, "e => { e.focus(); e.select(); }")
        self._type(KEYS["Backspace"] + text)

    def select_option(self, selector, label):
        choose = f"""e => {{
            e.selectedIndex = [...e.options].findIndex(o => o.text === {json.dumps(label)});
            e.dispatchEvent(new Event("input", {{bubbles: true}}));
        }}"""
        self.eval_on_selector(selector, choose)

    def _type(self, keys):
        self._act("key", [{"type": t, "value": key} for key in keys for t in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        self._send(
            "input.performActions", actions=[{"type": device, "id": device, "actions": actions}]
        )
