from joyride.actors.forking import start_process


class DiesOnce:
    """Unpickled, it ends the first process that tries, and is `len` in any other."""

    def __init__(self, marker):
        self.marker = str(marker)

    def __reduce__(self):
        first = "open(marker, 'x').close() or os._exit(9)"
        code = f"len if (os := __import__('os')).path.exists(marker) else {first}"
        return eval, (code, {"marker": self.marker})


def test_a_process_that_dies_before_it_has_its_arguments_is_started_again(tmp_path):
    more_than_a_pipe_holds = bytes(2**21)
    process = start_process("Pong", DiesOnce(tmp_path / "died"), more_than_a_pipe_holds)
    process.join(60)
    assert (process.exitcode, (tmp_path / "died").exists()) == (0, True)
