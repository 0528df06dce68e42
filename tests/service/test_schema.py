"""Requests that Schemathesis makes from openapi.json get only the answers that it describes."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.service.clip import new_session
from tests.service.servers import ROOT
from tests.service.videos.calls import FIRST_BOX, id_of, upload
from tests.toolkit.clips import write_clip

SCHEMA = schemathesis.openapi.from_path(ROOT / "openapi.json")
OPERATIONS = [each.ok() for each in SCHEMA.get_all_operations()]
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisDeprecationWarning")
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_the_service_answers_as_its_document_says(server, operation, tmp_path):
    if operation.path.startswith("/videos"):
        id = id_of(upload(server.http, write_clip(tmp_path / "walk.mp4").read_bytes(), box=FIRST_BOX))
    else:
        id = id_of(new_session(server))
    takes_input = operation.body or operation.query
    modes = list(schemathesis.GenerationMode)[: 2 if takes_input else 1]

    for mode in modes:

        @settings(
            max_examples=12 if takes_input else 2,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        )
        @given(
            operation.as_strategy(
                mode, **({"path_parameters": {"id": id}} if "{id}" in operation.path else {})
            )
        )
        def check(case):
            case.call_and_validate(server.url, checks=CHECKS)

        check()
