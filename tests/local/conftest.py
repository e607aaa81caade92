import pytest

from lotfit.local.stack import Stack


@pytest.fixture
def new_stack(tmp_path):
    """Makes stacks that are not yet started, and destroys them afterwards."""
    stacks = []

    def make(home=tmp_path / "home"):
        stacks.append(Stack(home))
        return stacks[-1]

    yield make
    for stack in stacks:
        stack.destroy()


@pytest.fixture(scope="module")
def shared_stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("home"))
    yield stack
    stack.destroy()


@pytest.fixture
def stack(shared_stack):
    """Running servers with no worker."""
    shared_stack.start(0)
    return shared_stack
