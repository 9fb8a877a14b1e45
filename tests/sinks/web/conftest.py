import pytest
from rig.rtsp import free_port
from rig.web import NAME, served


@pytest.fixture
def serve(start, tmp_path, long_clip):
    """A camera with an awkward name and a face in it, and one that is unreachable."""

    def launch(*arguments, **env):
        regions = "zones = [[[10, 10], [300, 10], [160, 400]]]\nignore = [[250, 0, 320, 60]]"
        yard = f"name = 'yard'\nurl = 'rtsp://cam:hunter2@127.0.0.1:{free_port()}/hunter2'"
        config = f"[[camera]]\nname = '{NAME}'\nurl = '{long_clip}'\n{regions}\n[[camera]]\n{yard}"
        (tmp_path / "c.toml").write_text(config, "utf-8")
        command = start("watch", "--config", "c.toml", "--serve", 0, "--jsonl", "-", *arguments, env=env)
        command.until_more_records()
        command.until_said("connection refused")
        return command, served(command)

    return launch
