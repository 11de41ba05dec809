-- The records of ml-goodput-measurement, each with its run. One row per record.
SELECT members.run_id, records.*
FROM stored.goodput_records AS records
INNER JOIN stored.goodput_members AS members ON records.row_key = members.record_key
