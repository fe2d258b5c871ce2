"""On the path of each test process, so that the processes which tests start use cujit too."""

from conformance.loader import install

install()
