# SPDX-License-Identifier: LGPL-2.1-or-later
"""How the rows of profiles are sampled. Their baseline is from before the process had a profile."""

import functools
import itertools
from collections.abc import Callable
from functools import partial

import torch

from side_cug import Cug
from trials import Trial, expect
from trials_torch import N_CALLS, Preparations, check_exact, get_workload, time_device

N_BASELINE_SAMPLES = 15


class Subject:
    def __init__(self, name: str) -> None:
        self.workload, self.stream = get_workload(name), torch.cuda.current_stream()
        self.function = Cug.from_torch(self.workload.function)
        for _ in range(3):
            self.check()

        self.executable = self.function.executable
        self.check()  # The ports now keep a real input.
        self.time_launch()
        self.before = [self.time_launch() for _ in range(N_BASELINE_SAMPLES)]

    def check(self) -> None:
        check_exact(self.workload, self.function)

    def time_launch(self) -> float:
        def work() -> None:
            for _ in range(N_CALLS):
                self.executable.launch(self.stream)

        return time_device(work) * 1e6 / N_CALLS

    def time_profiled_launch(self) -> float:
        profile = self.executable.profile(self.stream, N_CALLS)
        expect("the count of its longest node", profile[0].get_count(), N_CALLS)
        return profile.get_launch_time()

    def time_launch_after_profile(self) -> float:
        self.time_profiled_launch()
        return self.time_launch()


get_subject = functools.cache(Subject)


def beside_earlier_launch(sample: Callable[[Subject], float], name: str) -> Preparations:
    subject = get_subject(name)
    return {
        "ours": partial(Trial, partial(sample, subject), subject.check),
        "baseline": partial(Trial, partial(next, itertools.cycle(subject.before))),
    }


TRIALS: dict[str, Callable[[str], Preparations]] = {
    "profile": partial(beside_earlier_launch, Subject.time_profiled_launch),
    "afterwards": partial(beside_earlier_launch, Subject.time_launch_after_profile),
}
