"""The inputs of a call whose batch may hold arrays that are on the device."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from batchshade.lanes.host import Column
from batchshade.runtime.columns import GpuColumn
from batchshade.runtime.host import Host, Questions


class DeviceHost(Host):
    """Among the inputs, a zero stands in for each column that is on the device. They are kept in `resident`."""

    def __init__(self, host: Host) -> None:
        super().__init__(host.batch, host.renderer, host.timeout, host.interactive)
        self.resident: dict[int, GpuColumn] = {}

    def inputs(self, questions: Questions) -> list[Column]:
        filtered = copy.copy(questions)
        filtered.grouped = [(self._setting_aside(each[0], each[3]), *each[1:]) for each in questions.grouped]
        return super().inputs(filtered)

    def _setting_aside(self, answer: Callable[..., Any], wanted: list[tuple[int, int, Any]]) -> Callable[..., Any]:
        def answer_on_host(*args: Any) -> list[Column]:
            columns = answer(*args)
            self.resident |= {at: columns[result] for at, result, _ in wanted if isinstance(columns[result], GpuColumn)}
            return [0 if isinstance(column, GpuColumn) else column for column in columns]

        return answer_on_host
