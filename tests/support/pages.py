"""Using the dashboard as a person would."""

from playwright.sync_api import expect

from tests.support.gateway import WRITE

expect.set_options(timeout=60_000)


def sign_in(tab, gateway, path="/", key=WRITE):
    tab.goto(gateway.url + path)
    tab.get_by_label("Key").fill(key)
    press(tab, "Sign in")
    tab.get_by_role("button", name="Sign out").wait_for()
    assert tab.url == gateway.url + path


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def page_of(path):
    """The page of the live experiment that has this path in the API."""
    return path.replace("experiments", "/live")
