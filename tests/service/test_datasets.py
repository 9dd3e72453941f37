import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.samples import CSV, as_csv, files_in, held, refusal, sample
from tests.service.server import until

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def test_an_upload_is_described_and_can_be_fetched_again(service):
    reply = service.http.post("/v1/datasets?name=pets", content=b"age,pet\n3,cat\n,dog\n", headers=FORM)
    dataset = reply.json()
    assert reply.status_code == 201
    assert (dataset["name"], dataset["rows"]) == ("pets", 2)
    assert [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("age", "number", 1),
        ("pet", "text", 0),
    ]
    assert dataset["first_rows"] == [[3, "cat"], [None, "dog"]]
    assert service.http.get(reply.headers["location"]).json() == dataset


@pytest.mark.parametrize("rows", [3, 80_000])
def test_a_multipart_file_is_stored_byte_for_byte_under_its_name(service, rows):
    content = as_csv(sample(rows))
    dataset = service.http.post("/v1/datasets", files={"file": ("données.csv", content)}).json()
    assert (dataset["name"], dataset["rows"]) == ("données.csv", rows)
    assert (service.store / "datasets" / dataset["id"] / "source").read_bytes() == content


def test_query_parameters_reach_the_reader_and_a_mistyped_one_is_named(service):
    reply = service.http.post("/v1/datasets?text=a&text=b", content=b"a,b,c\n01,2,3\n")
    assert reply.json()["first_rows"] == [["01", "2", 3]]
    reply = service.http.post("/v1/datasets?delimeter=;", content=CSV)
    assert "Did you mean 'delimiter'" in refusal(reply, 422, "invalid_request")


@pytest.mark.parametrize(
    ("boundary", "content", "cause"),
    [
        ("", b"a\n1\n", "boundary"),
        ("; boundary=b", b"--b\r\nno header\r\n", "malformed"),
        ("; boundary=b", b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na\n1\n', "cut short"),
        ("; boundary=b", b"--b\r\nA: b\r\n\r\na\n1\n\r\n--b\r\nA: b\r\n\r\nx\r\n--b--\r\n", "one part"),
    ],
)
def test_a_broken_form_is_refused(service, boundary, content, cause):
    headers = {"Content-Type": "multipart/form-data" + boundary}
    reply = service.http.post("/v1/datasets", content=content, headers=headers)
    assert cause in refusal(reply, 422, "invalid_request")


def test_refused_and_abandoned_uploads_leave_nothing(service):
    before = files_in(service.store / "datasets")
    refusal(service.http.post("/v1/datasets", content=b""), 422, "unreadable_table")
    with socket.create_connection(("127.0.0.1", service.http.base_url.port)) as caller:
        caller.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\na,b\n")
        until(lambda: files_in(service.store / "scratch"))
    until(lambda: not files_in(service.store / "scratch"))
    assert files_in(service.store / "datasets") == before


def test_pages_run_from_newest_to_oldest(service):
    ids = [service.upload(b"a\n1\n") for _ in range(5)]
    listed, cursor = [], ""
    while cursor is not None:
        page = service.http.get("/v1/datasets", params={"limit": 2, "cursor": cursor}).json()
        assert 1 <= len(page["datasets"]) <= 2
        listed, cursor = listed + [dataset["id"] for dataset in page["datasets"]], page["next_cursor"]
    assert listed[:5] == ids[::-1]
    assert sorted(listed) == sorted(path.name for path in (service.store / "datasets").iterdir())
    refusal(service.http.get("/v1/datasets?cursor=../x"), 422, "invalid_request")


def test_a_dataset_goes_once_its_fits_have_ended_and_its_models_stay(service):
    dataset = service.upload(CSV)
    with held(service, dataset):
        model = service.submit(dataset)
        assert model in refusal(service.http.delete(f"/v1/datasets/{dataset}"), 409, "in_use")
    assert service.ended(model)["status"] == "succeeded"
    assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 204
    refusal(service.http.get(f"/v1/datasets/{dataset}"), 404, "not_found")
    assert not (service.store / "datasets" / dataset).exists()
    assert service.http.post(f"/v1/models/{model}/predict", content=CSV).status_code == 200


def test_racing_uploads_with_one_key_make_one_dataset(service):
    def upload(content=CSV):
        return service.http.post("/v1/datasets", files={"file": content}, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(upload, [CSV] * 4))
    assert {(reply.status_code, reply.text) for reply in replies} == {(201, replies[0].text)}
    refusal(upload(b"a\n1\n"), 422, "idempotency_key_reused")
    service.http.delete(replies[0].headers["location"])
    assert upload(b"a\n1\n").status_code == 201
