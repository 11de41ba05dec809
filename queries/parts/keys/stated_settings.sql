-- An expression: the settings that a question states of its jobs, as a list of `name=value`.
-- param dtype TEXT = NULL ANY: the dtype; else as in your runs, or bf16
-- param framework TEXT = NULL ANY: the training software; else as in your runs
-- param framework_version TEXT = NULL ANY: its version; else the newest in your runs
-- param gradient_checkpointing BOOLEAN = NULL: whether activations are recomputed; else as your runs behave
-- param zero_stage INTEGER = NULL ANY: 0 for no sharding, up to 3 for FSDP; likewise
-- param enable_roce BOOLEAN = NULL: whether RoCE is on; else as in your runs
-- param setting TEXT = NULL ANY: more settings, written key=value,key=value
-- param optimizer_precision TEXT = NULL IN (fp32, bf16, 8bit): the type of the optimizer's state; else as your runs behave, or fp32
-- default more: ''
list_sort(list_filter(
    string_split(concat_ws(
        '; ',
        'dtype=' || $dtype,
        'framework=' || $framework,
        'framework_version=' || $framework_version,
        'gradient_checkpointing=' || CAST($gradient_checkpointing AS TEXT),
        'zero_stage=' || CAST($zero_stage AS TEXT),
        'enable_roce=' || CAST($enable_roce AS TEXT),
        regexp_replace(trim($setting), ' *[,;] *([A-Za-z_][A-Za-z0-9_.]*=)', '; \1', 'g'),
        'optimizer_precision=' || $optimizer_precision,
        $more
    ), '; '),
    lambda trait: trait <> ''
))
