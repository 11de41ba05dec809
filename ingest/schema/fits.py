"""What predictions have learnt from the runs. `warehouse/predict/` makes these tables."""

from ingest.schema.model import Column, Table

COEFFICIENTS = Table(
    "fit_coefficients",
    (
        Column("fold", "int", "0 for the fit to all runs; else a refit without some, see `fit_folds`."),
        Column("quantity", "text", "`speed` or `memory`."),
        Column("key", "text", "The jobs that it applies to, such as `gpu:L40S`."),
        Column("scope", "text", "The terms that it multiplies."),
        Column("log_factor", "float", "The logarithm of the factor."),
        Column("variance", "float", "How unsure that logarithm is."),
    ),
    kind="fitted",
)

FOLDS = Table(
    "fit_folds",
    (
        Column("hide", "text", "The kind of group: `model`, `model_gpu` or `num_gpus`."),
        Column("hidden", "text", "The group that the refit did not see; NULL for the fit to all runs."),
        Column("fold", "int", "The fit's number in `fit_coefficients`."),
        Column("speed_noise", "float", "The scatter of the logarithms of the rates around the fit."),
        Column("speed_spread", "float", "Standard deviations that held 80% of the other groups' errors."),
        Column("memory_noise", "float", "The same scatter, for memory."),
        Column("memory_spread", "float", "The same spread, for memory."),
        Column("slack", "float", "The multiple of a card's memory at which jobs begin to fail."),
    ),
    kind="fitted",
)

SETUPS = Table(
    "fit_setups",
    (
        Column("model", "text", "The model of some runs that the fit learnt from."),
        Column("method", "text", "Their method."),
        Column("gpu_model", "text", "Their accelerator."),
        Column("num_gpus", "int", "The most of it that they used, up to 8 or beyond 8."),
        Column("dtype", "text", "Their dtype, without its flavour."),
        Column("harness", "text", "`own` or `published`, and the framework."),
        Column("traits", "text", "Their version, kernels and settings."),
        Column(
            "usual_stage", "int", "The ZeRO stage that explains their memory best, where they state none."
        ),
        Column("usual_checkpointing", "bool", "Likewise, whether they recompute activations."),
        Column("usual_accum", "int", "Their median accumulation, where they have no pipeline."),
        Column("size", "float", "The model's parameters."),
        Column("n_runs", "int", "Runs, failed ones too."),
        Column("n_alike", "int", "Runs of any model that ran with this method and these traits."),
        Column("run_id", "text", "One of the runs."),
    ),
    kind="fitted",
)

STATUS = Table(
    "fit_status",
    (
        Column("is_stale", "bool", "Whether the runs have changed since the fit."),
        Column("is_nominal", "bool", "Whether the speeds were learnt from nominal rates."),
    ),
    kind="fitted",
)

TABLES = (COEFFICIENTS, FOLDS, SETUPS, STATUS)
