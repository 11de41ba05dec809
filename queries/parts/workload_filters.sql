-- A condition: the filters on all but the size of a run.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param dtype TEXT = NULL: only this dtype
-- param framework_version TEXT = NULL: only this version
-- param enable_roce BOOLEAN = NULL: only with RoCE, or only without; runs on one node count as both
-- param is_published BOOLEAN = NULL: only published results (true), or only your own (false)
-- param setting TEXT = NULL: only with this setting, written key=value
($model IS NULL OR model = $model)
AND ($method IS NULL OR method = $method)
AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
AND ($dtype IS NULL OR dtype = $dtype)
AND ($framework_version IS NULL OR framework_version = $framework_version)
AND ($enable_roce IS NULL OR enable_roce = $enable_roce OR num_nodes = 1)
AND ($is_published IS NULL OR coalesce(is_published, false) = $is_published)
AND (
    $setting IS NULL
    OR split_part($setting, '=', 1) || '=' || coalesce(settings[split_part($setting, '=', 1)], 'unset') = $setting
)
