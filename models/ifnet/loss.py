"""How far a phase is from the truth, leaving out the offset and slope that only move the image."""

import math

import torch
from torch import Tensor

from mmsar.models.ifnet.operators import Optics, phasor, power, times


class Truth:
    def __init__(self, echoes: Tensor, phase: Tensor, optics: Optics) -> None:
        self._echoes, self._phase = echoes, phase[..., None]
        self._propagator = optics.at(torch.zeros_like(phase[:, 0]))
        weight = power(echoes).mean(2, keepdim=True) ** 0.75 + 0.008
        self._weight = weight / weight.sum(1, keepdim=True)
        ramp = torch.linspace(-1, 1, phase.shape[1], device=phase.device)[:, None]
        ramp = ramp - self._mean(ramp[None])
        self._ramp = ramp / self._mean(ramp**2).sqrt()
        self.image = self.magnitude(torch.zeros_like(self._phase))

    def residual(self, phase: Tensor) -> tuple[Tensor, Tensor]:
        """The error that blurs [batch, along, 1 or across], and the slope taken out of it."""
        error = phase - self._phase
        # A whole turn between two cells changes nothing.
        turns = (error.detach().diff(dim=1, prepend=error[:, :1].detach()) / math.tau).round()
        error = error - math.tau * turns.cumsum(1)
        error = error - self._mean(error)
        slope = self._mean(error * self._ramp) * self._ramp
        return error - slope, slope[:, 1, 0] - slope[:, 0, 0]

    def magnitude(self, residual: Tensor) -> Tensor:
        echoes = times(self._echoes, phasor(self._phase + residual))
        return (power(self._propagator.image(echoes)) + 1e-6).sqrt()

    def rms(self, residual: Tensor) -> Tensor:
        return (self._mean(residual**2) + 1e-8).sqrt().flatten()

    def image_error(self, residual: Tensor) -> Tensor:
        """Relative difference of the images, compressed so that faint parts count too."""
        found, true = ((image + 0.1).sqrt() for image in (self.magnitude(residual), self.image))
        difference = 4 * (found - true).square().mean((1, 2))
        return (difference / self.image.square().mean((1, 2)) + 1e-8).sqrt()

    def loss(self, phase: Tensor) -> Tensor:
        """For each scene. Logarithms keep hopeless scenes from drowning the others."""
        residual, slope = self.residual(phase)
        blur = (self.rms(residual) + 0.06).log() + 2 * (self.image_error(residual) + 0.03).log()
        return blur / 3 + 0.3 * (slope.square() * 25 + 1).log()

    def _mean(self, values: Tensor) -> Tensor:
        return (values * self._weight).sum(1, keepdim=True).mean(2, keepdim=True)
