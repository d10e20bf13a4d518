import json
import subprocess

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from catalog_pipeline.lineage.facets import dataset_event, facet
from catalog_pipeline.lineage.outbox import changing, deliver
from catalog_pipeline_tests.lineage.receiver import new_events, receiving, written_events
from catalog_pipeline_tests.servers.processes import free_port
from catalog_pipeline_tests.sources.topics.broker import absent_broker
from catalog_pipeline_tests.support import COMMAND, PEOPLE, places_holding

SECRET = "s3cr3t-of-the-receiver"


@pytest.fixture
def receiver(project):
    with receiving() as receiver:
        project.configure(openlineage={"transport": http(receiver.url)})
        yield receiver


def http(url):
    return {"type": "http", "url": url, "auth": {"type": "api_key", "apiKey": SECRET}}


def add(project, *names):
    tags = {"tags": facet("tags", {"tags": [{"key": "Größe", "value": "false"}]})}
    events = [dataset_event("local", str(name), tags) for name in names]
    with changing(project.workspace) as outbox:
        outbox.add(events)
    return events


def names(events):
    return [event["dataset"]["name"] for event in events]


@pytest.mark.both_databases
def test_the_file_gets_each_event_once_in_order_and_unchanged(project):
    events = add(project, *range(450))
    assert new_events(project) == events
    assert new_events(project) == []


def test_a_line_that_a_crash_cut_short_costs_no_event(project):
    [event] = add(project, "a")
    file = project.root / ".catalog" / "openlineage.jsonl"
    file.write_text('{"eventTime": "20')
    deliver(project.workspace)
    assert json.loads(file.read_text().splitlines()[1]) == event


def test_a_name_that_is_not_unicode_is_delivered(project):
    add(project, "caf\udce9")
    assert names(new_events(project)) == ["caf?"]


def test_a_file_of_ones_own_lies_relative_to_the_workspace(project):
    project.configure(openlineage={"transport": {"type": "file", "log_file_path": "out/events.jsonl"}})
    add(project, "a", "b")
    deliver(project.workspace)
    assert len((project.root / "out" / "events.jsonl").read_text().splitlines()) == 2


def test_http_gets_the_same_events_as_the_file(project, receiver):
    project.run({"people.csv": PEOPLE})
    waiting = [entry["event"] for entry in project.command("outbox", "show", "--json").json["events"]]
    assert project.command("outbox", "deliver").out == "5 delivered, 0 waiting, 0 refused.\n"
    for event in waiting:  # the client writes out what is empty
        for key in {"run", "job"} & event.keys():
            event[key].setdefault("facets", {})
        for output in event.get("outputs", ()):
            output["outputFacets"] = {}
    assert receiver.events == waiting
    assert set(receiver.requests) == {("/api/v1/lineage", f"Bearer {SECRET}")}


@pytest.mark.parametrize("status", [302, 401, 404, 429, 503])
def test_a_failure_holds_back_the_later_events_until_it_passes(project, receiver, status):
    add(project, "a", "b", "c")
    receiver.headers = {"Location": "/login", "Retry-After": "3600"}
    receiver.status_for = lambda event: status if names([event]) == ["b"] else 201
    result = project.command("outbox", "deliver")
    assert (result.code, names(receiver.events)) == (1, ["a"])
    assert f"2 event(s) wait for the next try: the receiver answered HTTP {status}" in result.err
    assert f"HTTP {status}" in project.command("outbox", "show").out

    receiver.status_for = lambda event: 201
    assert (project.command("outbox", "deliver").code, names(receiver.events)) == (0, ["a", "b", "c"])


@pytest.mark.both_databases
@pytest.mark.parametrize(("host", "delivered"), [("127.0.0.1", ["a"]), ("localhost", [])])
def test_a_redirect_that_keeps_the_event_is_followed_on_the_same_host(project, receiver, host, delivered):
    add(project, "a")
    receiver.headers = {"Location": f"http://{host}:{receiver.server_port}/moved"}
    receiver.status_for = lambda event: 201 if receiver.requests[-1][0] == "/moved" else 308
    deliver(project.workspace)
    assert names(receiver.events) == delivered


def test_a_refused_event_is_set_aside_and_warned_of_until_it_is_dealt_with(project, receiver):
    add(project, "a", "b", "c")
    receiver.status_for = lambda event: 422 if names([event]) == ["b"] else 201
    for _ in range(2):
        assert "1 event(s) were refused" in project.command("outbox", "deliver").err
    assert names(receiver.events) == ["a", "c"]
    [entry] = project.command("outbox", "show", "--json").json["events"]
    assert (entry["about"], entry["refusal"]) == ("b", "the receiver answered HTTP 422")

    receiver.status_for = lambda event: 201
    assert project.command("outbox", "deliver", "--refused").code == 0
    assert names(receiver.events) == ["a", "c", "b"]


def test_an_event_that_holds_up_the_rest_can_be_dropped(project, receiver):
    add(project, "a", "b")
    first = project.command("outbox", "show", "--json").json["events"][0]["id"]
    assert project.command("outbox", "drop").code == 2
    assert project.command("outbox", "drop", first).out == "Dropped 1 event(s).\n"
    deliver(project.workspace)
    assert names(receiver.events) == ["b"]


def test_a_receiver_that_is_down_fails_no_run_and_its_credentials_are_not_shown(project):
    project.configure(
        openlineage={"transport": http(f"http://ivo:{SECRET}@127.0.0.1:{free_port()}/{SECRET}")}
    )
    project.write({"people.csv": PEOPLE})
    result = project.command("run")
    assert (result.code, "5 event(s) wait for the next try" in result.err) == (0, True)
    assert SECRET not in result.out + result.err
    assert places_holding(SECRET, project.root / ".catalog") == []

    project.configure()
    assert len(new_events(project)) == 5


def test_two_processes_at_once_keep_the_order_and_send_nothing_twice(project, receiver):
    events = add(project, *range(250))
    both = [subprocess.Popen([*COMMAND, "outbox", "deliver"], cwd=project.root) for _ in range(2)]
    for process in both:
        process.wait()
    assert names(receiver.events) == names(events)


@pytest.mark.parametrize("kind", ["composite", "async_http"])
def test_transports_that_would_swallow_a_failure_lose_nothing(project, receiver, kind):
    parts = {"transports": [{"type": "console"}, http(receiver.url)]}
    project.configure(openlineage={"transport": {**http(receiver.url), **parts, "type": kind}})
    add(project, "a")
    receiver.status_for = lambda event: 503
    result = deliver(project.workspace)
    assert (result.waiting, result.failure) == (1, "the receiver answered HTTP 503")


def kafka(project, servers, **settings):
    config = {"bootstrap.servers": servers, "log_level": 0, **settings}
    project.configure(openlineage={"transport": {"type": "kafka", "topic": "lineage", "config": config}})


def test_kafka_gets_events_keyed_by_their_dataset(project):
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = cluster.list_topics(timeout=30).brokers.values()
    kafka(project, servers := f"{broker.host}:{broker.port}")
    [event] = add(project, "a")
    assert deliver(project.workspace).delivered == 1

    with Consumer({"bootstrap.servers": servers, "group.id": "test", "log_level": 0}) as consumer:
        partitions = consumer.list_topics("lineage", timeout=30).topics["lineage"].partitions
        consumer.assign([TopicPartition("lineage", number, 0) for number in partitions])
        message = consumer.poll(30)
    assert (message.key(), json.loads(message.value())) == (b"dataset:local/a", event)


def test_a_broker_that_is_down_loses_nothing(project):
    kafka(project, absent_broker(), **{"message.timeout.ms": 50})
    add(project, "a")
    result = deliver(project.workspace)
    assert (result.waiting, result.failure) == (1, "Kafka reported _MSG_TIMED_OUT")


@pytest.mark.parametrize(
    ("transport", "message"),
    [
        ({"url": "x"}, "openlineage.transport: give its type"),
        ({"type": "htp"}, "did you mean 'http'"),
        ({"type": "http", "url": SECRET}, "a setting of 'http' is missing or wrong"),
        ({"type": "kafka", "config": SECRET}, "config takes keys and values"),
        ({"type": "composite", "transports": [SECRET]}, "transports takes"),
    ],
)
def test_a_wrong_transport_is_named_before_any_work(project, transport, message):
    project.configure(openlineage={"transport": transport})
    result = project.command("run")
    assert (result.code, message in result.err, SECRET in result.err) == (2, True, False)


def test_switched_off_nothing_is_written_and_versions_follow_once_it_is_on(project):
    project.configure(openlineage={"enabled": False})
    project.run({"people.csv": PEOPLE})
    add(project, "a")
    assert (deliver(project.workspace).waiting, written_events(project)) == (0, [])
    project.configure()
    assert names(new_events(project)) == [str(project.input / "people.csv")]


def test_the_clients_own_switch_only_pauses(project, monkeypatch):
    add(project, "a")
    monkeypatch.setenv("OPENLINEAGE_DISABLED", "true")
    assert deliver(project.workspace).waiting == 1
