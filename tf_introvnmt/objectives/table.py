"""The class of each objective that a config can name."""

from tf_introvnmt.config import plugins
from tf_introvnmt.objectives.adversarial import Adversarial
from tf_introvnmt.objectives.contrastive import Contrastive
from tf_introvnmt.objectives.elbo import ELBO
from tf_introvnmt.objectives.introspective import Introspective
from tf_introvnmt.objectives.joint_elbo import JointELBO
from tf_introvnmt.objectives.likelihood import Likelihood
from tf_introvnmt.objectives.objective import Objective

OBJECTIVES: dict[str, type[Objective]] = {
    "likelihood": Likelihood,
    "elbo": ELBO,
    "joint_elbo": JointELBO,
    "paper": Introspective,
    "contrastive": Contrastive,
    "adversarial": Adversarial,
}


def objective_named(name: str) -> type[Objective]:
    """A built-in objective, or a plugin's."""
    return OBJECTIVES.get(name) or plugins.registered("objective", name, "A stage's objective")
