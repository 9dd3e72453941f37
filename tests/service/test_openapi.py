"""Schemathesis sends generated requests, valid and not, to every route of a real service."""

import subprocess
import sys
from pathlib import Path

from tests.service.samples import CSV
from tests.service.server import Service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gives_a_5xx_or_a_reply_outside_its_schema(tmp_path):
    with Service(tmp_path / "data") as service:
        dataset = service.upload(CSV)
        model = service.fit(dataset)
        service.http.put("/v1/aliases/kept", json={"model_id": model})  # So that it cannot be deleted.
        # Most generated ids name nothing, so real ones are mixed in to reach the code behind the 404s.
        (tmp_path / "schemathesis.toml").write_text(f"""
            [dictionaries]
            ids.values = ["{model}", "{dataset}"]
            datasets.values = ["{dataset}"]
            models.values = ["{model}"]
            names.values = ["x", "y", "kind"]
            [parameters]
            "path.id" = {{ dictionary = "ids", probability = 0.9 }}
            "path.name" = {{ dictionary = "names", probability = 0.7 }}
            "body.dataset_id" = {{ dictionary = "datasets", probability = 0.9 }}
            "body.model_id" = {{ dictionary = "models", probability = 0.7 }}
            "body.target" = {{ dictionary = "names", probability = 0.9 }}
            [[operations]]
            include-operation-id = "delete_dataset"
            parameters = {{ "path.id" = "{service.upload(CSV)}" }}
        """)
        options = [
            "--checks",
            CHECKS,
            "--seed",
            "1",
            "--max-examples",
            "15",
            "--phases",
            "examples,coverage,fuzzing",
        ]
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{service.url}/openapi.json",
            *options,
        ]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr
        served = {line["route"] for line in service.log() if line.get("status") == 200}
        assert {"/v1/models/{id}", "/v1/models/{id}/components/{name}"} <= served
        assert [line for line in service.log() if line["level"] == "error"] == []
