"""Holds tests/programs/sample.c, step by step, to diffusers' schedulers on the same made-up denoiser."""

import subprocess
import sys

import torch
from diffusers import DDIMScheduler, DPMSolverMultistepScheduler, UniPCMultistepScheduler

COMMON = {
    "prediction_type": "sample",
    "beta_schedule": "scaled_linear",
    "beta_start": 0.00085,
    "beta_end": 0.012,
}
SCHEDULERS = [
    (0, DDIMScheduler(clip_sample=False, **COMMON)),
    (0, DDIMScheduler(clip_sample=False, set_alpha_to_one=False, steps_offset=1, **COMMON)),
    (1, DPMSolverMultistepScheduler(**COMMON)),
    (1, DPMSolverMultistepScheduler(final_sigmas_type="sigma_min", **COMMON)),
    (2, UniPCMultistepScheduler(**COMMON)),
    (2, UniPCMultistepScheduler(final_sigmas_type="sigma_min", **COMMON)),
]


def levels(scheduler):
    if isinstance(scheduler, DDIMScheduler):
        shares = [*scheduler.alphas_cumprod[scheduler.timesteps].tolist(), float(scheduler.final_alpha_cumprod)]
    else:
        shares = [1 / (1 + sigma**2) for sigma in scheduler.sigmas.tolist()]
    return [(share**0.5, (1 - share) ** 0.5) for share in shares]


for kind, scheduler in SCHEDULERS:
    for steps in (1, 2, 3, 10, 25):
        scheduler.set_timesteps(steps)
        schedule = levels(scheduler)
        text = subprocess.check_output(
            [sys.argv[1], str(kind), *(repr(x) for level in schedule for x in level)]
        )
        ours = torch.tensor([[float(x) for x in line.split()] for line in text.splitlines()])
        assert len(ours) == steps + 1
        x = ours[:1]
        for step, time in enumerate(scheduler.timesteps):
            clean = torch.nn.functional.silu(1.5 * x + schedule[step][0] - 0.5)
            x = scheduler.step(clean, time, x).prev_sample
            error = float((ours[step + 1] - x).norm() / x.norm())
            assert error < 1e-4, (type(scheduler).__name__, steps, step, error)
