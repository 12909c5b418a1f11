import signal

from tf_introvnmt.training.interruption import deferred_interruption, immediate_interruption


def test_ctrl_c_has_its_default_action_only_during_the_wait():
    with deferred_interruption():
        handler = signal.getsignal(signal.SIGINT)
        with immediate_interruption():
            assert signal.getsignal(signal.SIGINT) == signal.SIG_DFL != handler
        assert signal.getsignal(signal.SIGINT) == handler
