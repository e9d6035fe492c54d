"""Kafka for tests: librdkafka's mock cluster on loopback, or the real brokers in PLACER_KAFKA_BROKERS."""

import ctypes
import json
import os
from typing import Any, NamedTuple

from .sandbox import Sandbox

REAL_BROKERS = os.environ.get("PLACER_KAFKA_BROKERS")

# Numbers in Kafka's protocol: requests, then errors.
PRODUCE, INIT_PRODUCER_ID, ADD_PARTITIONS_TO_TXN, END_TXN = 0, 22, 24, 26
DISCONNECT, NOT_LEADER, REQUEST_TIMED_OUT, COORDINATOR_NOT_AVAILABLE, NOT_ENOUGH_REPLICAS = -195, 6, 7, 15, 19
TOPIC_AUTHORIZATION_FAILED, INVALID_PRODUCER_EPOCH, CONCURRENT_TRANSACTIONS = 29, 47, 51


class Message(NamedTuple):
    partition: int
    key: Any
    value: Any
    headers: list[str]


class Kafka:
    def __init__(self, sandbox: Sandbox, brokers: str) -> None:
        self.sandbox, self.brokers = sandbox, brokers

    def messages(self, topic: str) -> list[Message]:
        """What has been committed, in each partition's order, with keys and values parsed."""
        output = self.sandbox.run("kcat", "-C", "-b", self.brokers, "-t", topic, "-e", "-J", "-q", "-X",
                                  "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10").stdout
        return [Message(line["partition"], self._parsed(line["key"]), self._parsed(line["payload"]),
                        line.get("headers", [])) for line in map(json.loads, output.splitlines())]

    def send(self, topic: str, value: str) -> None:
        self.sandbox.run("kcat", "-P", "-b", self.brokers, "-t", topic, "-p", 0, "-k", "test", input=value)

    @staticmethod
    def _parsed(text: str | None) -> Any:
        return json.loads(text) if text and text.startswith("{") else text


class MockKafka(Kafka):
    """It runs on threads of this process. It shows aborted messages too, and keeps 5 MB of each partition."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.library = library = ctypes.CDLL("librdkafka.so.1")
        for function in library.rd_kafka_conf_new, library.rd_kafka_new, library.rd_kafka_mock_cluster_new:
            function.restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        conf = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(conf, b"log_level", b"0", None, ctypes.c_size_t(0))
        handle = ctypes.c_void_p(library.rd_kafka_new(0, conf, None, ctypes.c_size_t(0)))
        self.cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(handle, 1))
        sandbox.on_exit(lambda: library.rd_kafka_destroy(handle))
        sandbox.on_exit(lambda: library.rd_kafka_mock_cluster_destroy(self.cluster))
        super().__init__(sandbox, library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode())

    def fail(self, request: int, *errors: int) -> None:
        """The next requests of that kind get these errors, in turn."""
        self.library.rd_kafka_mock_push_request_errors_array(self.cluster, request, ctypes.c_size_t(len(errors)),
                                                             (ctypes.c_int * len(errors))(*errors))

    def recover(self, request: int) -> None:
        self.library.rd_kafka_mock_clear_request_errors(self.cluster, request)

    def set_up(self, up: bool) -> None:
        switch = self.library.rd_kafka_mock_broker_set_up if up else self.library.rd_kafka_mock_broker_set_down
        switch(self.cluster, 1)


def open_kafka(sandbox: Sandbox) -> Kafka:
    return Kafka(sandbox, REAL_BROKERS) if REAL_BROKERS else MockKafka(sandbox)
