"""A function Q as a batch of transitions sees it. Every objective is written in these terms."""

from dataclasses import dataclass, replace

from torch import Tensor


@dataclass(frozen=True)
class Values:
    """Per-row tensors, except ``start``. Where a row is a pair, the expectations are inside it."""

    weight: Tensor
    """d^D, summing to 1."""
    reward: Tensor
    stopping: Tensor
    """The chance of termination."""
    q: Tensor
    next_q: Tensor
    """(PQ)(s,a), which is 0 after termination."""
    start: Tensor
    """E_{d₀π}[Q], a scalar."""
    gamma: float

    def mean(self, rows: Tensor) -> Tensor:
        """E_D."""
        return (self.weight * rows).sum(-1)

    @property
    def per_step(self) -> float:
        return 1 - self.gamma if self.gamma < 1 else 1.0

    @property
    def start_term(self) -> Tensor:
        """(1−γ) E[Q₀]."""
        return self.per_step * self.start

    @property
    def shift(self) -> Tensor:
        """δ₀ = γPQ − Q."""
        return self.gamma * self.next_q - self.q

    @property
    def residual(self) -> Tensor:
        """δ = r + γPQ − Q."""
        return self.reward + self.shift

    @property
    def lifetime_mass(self) -> Tensor:
        """A row's unit of mass, plus all that it sends to the absorbing state.

        The flow equation fixes the absorbing state's occupancy, so its Q and η need no
        parameters: E_D[η · lifetime_mass] = 1 whether or not episodes terminate. At γ = 1 each ends once.
        """
        return self.stopping if self.gamma == 1 else 1 + self.stopping * (self.gamma / (1 - self.gamma))

    def detach(self) -> "Values":
        return replace(self, q=self.q.detach(), next_q=self.next_q.detach(), start=self.start.detach())

    def zeroed(self) -> "Values":
        """The same rows, for the function 0."""
        nothing = self.q.new_zeros(self.q.shape)
        return replace(self, q=nothing, next_q=nothing, start=nothing.new_zeros(()))
