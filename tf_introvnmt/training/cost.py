"""What a model costs, told from its config alone, for plans that are made before it is built."""

import itertools
from collections.abc import Sequence

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.stages import z_fit_tokens

USUAL_WEIGHTS = 10_000_000  # the small presets' models have fewer
MIN_SLOWNESS = 0.4  # a smaller model's time goes to tracing and to the text
# On two cores: building a stage, tracing its graphs and its last validation.
USUAL_STAGE_SECONDS = 15
SLOWNESS_WITH_Z = 3  # whose validation also measures z and E
STAGE_SECONDS_PER_WEIGHT = 1.2e-6  # of a pretrained model
BRIEF_MINUTES = 2
Z_FIT_SPEED = 1.2e10  # target tokens per second, times the model's weights


def slowness(config: Config) -> float:
    """How many times as long as a usual model this one takes to translate."""
    return max(approximate_weights(config) / USUAL_WEIGHTS, MIN_SLOWNESS)


def is_brief(config: Config, stage: str) -> bool:
    """Whether that later stage has too little of the budget to spend any on measuring z."""
    stages = stages_of(config)
    if config.max_minutes is None or stage == next(iter(stages)):
        return False
    share = stages[stage].share / sum(each.share for each in stages.values())
    return share * config.max_minutes < BRIEF_MINUTES


def unreported_stages(config: Config) -> list[str]:
    """Those that a run's own report does not score, since they translate as a neighbour does."""

    def changes_little(stage: str) -> bool:
        return is_brief(config, stage) and config.stage(stage).trains_only_z

    return [
        stage
        for stage, following in itertools.pairwise(stages_of(config))
        if is_brief(config, stage) or changes_little(following)
    ]


def overhead_seconds(config: Config, stages: Sequence[str]) -> float:
    """What these `stages` take besides their steps, once the first of them has begun.

    That outweighs the steps of a short stage.
    """
    tokens = sum(z_fit_tokens(config.stage(stage)) for stage in stages[1:])
    z_fit_seconds = tokens * approximate_weights(config) / Z_FIT_SPEED
    return z_fit_seconds + sum(_stage_seconds(config, stage) for stage in stages)


def _stage_seconds(config: Config, stage: str) -> float:
    if config.model.pretrained_pieces is not None:
        return STAGE_SECONDS_PER_WEIGHT * approximate_weights(config)
    measures_z = config.parts(stage).has_z and not is_brief(config, stage)
    return USUAL_STAGE_SECONDS * (SLOWNESS_WITH_Z if measures_z else 1)


def approximate_weights(config: Config) -> int:
    """The weights that a token passes through: the encoder, the decoder and the output layer."""
    model = config.model
    output_layer = (config.text.target_vocab_size or config.text.vocab_size) * model.embedding_size
    if config.parts().backbone != "transformer":
        encoder = 6 * model.encoder_size * (model.embedding_size + model.encoder_size)
        decoder = 6 * model.decoder_size * (model.encoder_size + model.decoder_size)
        return encoder + decoder + output_layer
    attention = 4 * model.embedding_size**2
    feedforward = (
        (3 if model.transformer.gated else 2) * model.embedding_size * model.feedforward_size
    )
    decoder_layers = model.transformer.decoder_layers or model.layers
    encoder = model.layers * (attention + feedforward)
    decoder = decoder_layers * (2 * attention + feedforward)
    return encoder + decoder + output_layer
