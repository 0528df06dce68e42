from playwright.sync_api import expect

from tests.service.servers import ThreadServer


def test_the_api_docs_make_a_call_with_a_key_and_load_nothing_from_elsewhere(watched_page, store):
    server = ThreadServer(store, api_keys="ann:secret")
    try:
        page = watched_page(server.url)
        page.goto(f"{server.url}/docs")
        page.get_by_role("button", name="Authorize").click()
        page.locator(".auth-container input").fill("secret")
        page.locator(".auth-container button[type=submit]").click()
        page.locator(".auth-container .btn-done").click()
        call = page.locator("#operations-sessions-create_session")
        call.locator(".opblock-summary-control").click()
        call.get_by_role("button", name="Try it out").click()
        call.get_by_role("button", name="Execute").click()
        expect(call.locator(".live-responses-table .response .response-col_status")).to_have_text("201")
    finally:
        server.stop()
