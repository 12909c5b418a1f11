"""Maximum likelihood, for a model without z.

loss = L_CE = -log p(y | x)
"""

from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.objective import Metrics, Objective


class Likelihood(Objective):
    """The cross-entropy of the target, which is the objective of every system without z."""

    def losses(self, batch: Batch) -> Metrics:
        words = self.word_loss(self.forward(batch).outputs, batch)
        return words.metrics | {"loss/total": words.loss}
