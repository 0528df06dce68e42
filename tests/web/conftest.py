import pytest

import flocktrack
from flocktrack.scenes import Scene, Target, orbit
from tests.service.forks import Nursery
from tests.service.servers import ThreadServer
from tests.web.browser import Playground, chromium
from tests.web.clips import stamped, write_camera_film


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    flocktrack.warm_up(["fot"])
    running = ThreadServer(f"sqlite:///{tmp_path_factory.mktemp('store')}/sessions.db")
    yield running
    running.stop()


@pytest.fixture
def store(tmp_path):
    return f"sqlite:///{tmp_path}/sessions.db"


@pytest.fixture(scope="session")
def nursery():
    with Nursery() as running:
        yield running


@pytest.fixture(scope="session")
def camera_scene():
    return Scene(120, [Target(orbit((160, 120), (24, 12), 120), (72, 72))])


# Not for the session: Playwright keeps an event loop running, which other packages' tests would meet.
@pytest.fixture(scope="module")
def browser(tmp_path_factory, camera_scene):
    film = write_camera_film(tmp_path_factory.mktemp("camera") / "film.y4m", stamped(camera_scene))
    with chromium(film) as running:
        yield running


@pytest.fixture
def watched_page(browser):
    """Makes a page for a server. A test fails if a script throws, or if anything is loaded from elsewhere."""
    pages, faults = [], []

    def open_page(url, **options):
        page = browser.new_page(**{"viewport": {"width": 900, "height": 640}} | options)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: url in request.url or faults.append(request.url))
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert not faults


@pytest.fixture
def visit(watched_page, server):
    """Opens the playground."""
    return lambda url=server.url, tracker="fot", **options: Playground(
        watched_page(url, **options), url, tracker
    )
