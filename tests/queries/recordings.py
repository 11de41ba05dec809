"""Synthetic folders, as `tunehouse run` writes them."""

from datetime import datetime, timedelta

from ingest.vocabulary.recording import Recording

TRAINER = "{{'loss': {loss}, 'step': {step}, 'epoch': {epoch}}}"


def write_recording(
    folder, start, step_seconds, host="one", events=None, command=("train",), line=TRAINER, **given
):
    """The command takes 20 s until its first step, and 5 s after its last."""
    folder.mkdir()
    lines, seconds = [], 20.0
    for step, duration in enumerate([0, *step_seconds], 1):
        if said := (events or {}).get(step):
            lines.append((seconds + 0.01, said))
        seconds += duration
        lines.append((seconds, line.format(loss=3 - step / 100, step=step, epoch=step / 100)))
    text = "".join(f"{start + timedelta(seconds=at):%Y-%m-%dT%H:%M:%S.%f}Z {said}\n" for at, said in lines)
    (folder / "console.log").write_text(text)
    facts = {"model": "logged", "seq_len": "1000", "global_batch_size": "1"} | given
    epoch = (start - datetime(1970, 1, 1)).total_seconds()
    record = Recording(
        folder.name, list(command), epoch, facts, host=host, wall_seconds=seconds + 5, ending="finish"
    )
    (folder / "run.json").write_bytes(record.as_json())
