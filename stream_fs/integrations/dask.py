"""Learn a large backlog on a Dask cluster."""

import copy
import logging
import operator
import pickle
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import metadata
from typing import Any, cast

from stream_fs.errors import InputError, SettingError, StreamFSError, require_extra
from stream_fs.estimators.prediction import SoftmaxClassifier
from stream_fs.estimators.predictor import Predictor
from stream_fs.estimators.rater import ReviewRater
from stream_fs.reviews import batch_reviews
from stream_fs.scale import Rating

with require_extra("dask", "Learning on several workers"):
    import cloudpickle
    import distributed
    from dask.base import is_dask_collection
    from dask.delayed import delayed
    from dask.task_spec import Task

type Shard = Iterable[tuple[str, Rating]]

# None in a source tree that is not installed.
PACKAGE_VERSION = next((each.version for each in metadata.distributions(name="stream-fs")), None)

_CONNECT_TIMEOUT_SECONDS = 10
_CLUSTER_ERRORS = (
    distributed.KilledWorker,
    distributed.client.ClosedClientError,
    distributed.comm.core.CommClosedError,
    CancelledError,
)
# A terminal sends SIGINT to the workers too, but only their parent process should stop them.
_IGNORE_SIGINT = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def open_client(
    workers: int | None = None, scheduler: str | None = None
) -> Iterator[distributed.Client]:
    """Yield a client of `scheduler`, or else of local processes that listen on loopback only."""
    if scheduler is not None:
        try:
            client = distributed.Client(
                scheduler, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise StreamFSError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
        # The client logs tracebacks when it loses the scheduler, besides raising an error.
        with distributed.utils.silence_logging_cmgr(logging.CRITICAL), client:
            _validate_workers(client)
            yield client
        return
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,  # with a limit, a worker spills its results to disk
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            preload=[_IGNORE_SIGINT],
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def learn_shards(model: ReviewRater, shards: Any, client: distributed.Client | None = None) -> None:
    """Learn shards of reviews in parallel. If that fails, the model is unchanged.

    Each shard is read twice. The first pass learns each shard separately, and a tree merge gives
    one selection. The second trains new weights on that selection, and averages them.

    Parameters
    ----------
    model
        The rater to add the reviews to. Its `half_life` must be None.
    shards
        A Dask bag of (text, rating) pairs, with one shard per partition; or a list of shards, each
        a collection of such pairs or a delayed one.
    client
        A `distributed.Client`. With None, a local cluster is started and stopped.
    """
    validate_shardable(model)
    shards = shards.to_delayed() if hasattr(shards, "to_delayed") else list(shards)
    if any(isinstance(shard, Iterator) for shard in shards):
        raise InputError("each shard is read twice, so it cannot be an iterator")
    if shards:
        if client is not None:
            _validate_workers(client)
        with open_client() if client is None else nullcontext(client) as client:
            model.merge(train_on_shards(model, shards, client))


def train_on_shards(model: ReviewRater, shards: list[Any], client: Any) -> ReviewRater:
    """Return a new rater, with the parameters of `model`, that has learned `shards`."""

    def map_reduce[M](initial: M, reduce: Callable[[M, M], M]) -> M:
        start = delayed(cloudpickle.dumps(initial))
        level = [
            _create_task(_train_shard, shard, start)
            if is_dask_collection(shard)
            else _create_task(partial(_train_shard, shard), start)
            for shard in shards
        ]
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            level = [_create_task(reduce, *pair) for pair in pairs] + level[len(level) // 2 * 2 :]
        try:
            return cast(M, client.compute(level[0]).result())
        except ImportError as error:
            raise StreamFSError(f"a Dask worker lacks a package: {error}") from None
        except _CLUSTER_ERRORS as error:
            raise _create_cluster_error(error) from None

    result = map_reduce(model.clone({"on_refresh": None}), _merge_raters)
    # The workers return a copy of a custom tokenizer, which `merge` would refuse as different.
    result.engine.reconfigure(model.config.replace(on_refresh=None))
    frozen = result.export()
    # The df stays and the weights restart, so that each review trains them once.
    frozen.learner.table.weights[:] = frozen.learner.table.squared_gradients[:] = 0
    trained = map_reduce(frozen, _average_predictors).learner.table
    # The errors stay those of the first pass, whose selections had seen no future rating.
    result.learner.table.weights[:] = trained.weights
    result.learner.table.squared_gradients[:] = trained.squared_gradients
    return result


def _create_task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a delayed call in which the scheduler sees `function` as bytes.

    The scheduler then needs no stream_fs. And the data that is bound to `function`, such as a
    shard or its key, is not a task's result, which a worker could spill to disk.
    """
    load_function = Task(None, pickle.loads, cloudpickle.dumps(function))
    return delayed(operator.call)(load_function, *arguments)


def _validate_workers(client: Any) -> None:
    """Raise `StreamFSError` unless every worker can import this version of stream_fs."""
    try:
        results = client.run(pkgutil.resolve_name, f"{__name__}:PACKAGE_VERSION", on_error="return")
    except (OSError, RuntimeError, *_CLUSTER_ERRORS) as error:  # or a closed client
        raise _create_cluster_error(error) from None
    for address, result in results.items():
        if isinstance(result, AttributeError):
            problem = "has an older version of stream_fs"
        elif isinstance(result, OSError):  # a lost worker, whose tasks go to the others
            continue
        elif isinstance(result, Exception):
            problem = f"cannot import stream_fs ({result})"
        elif result and PACKAGE_VERSION and result != PACKAGE_VERSION:
            problem = f"has stream_fs {result}"
        else:
            continue
        raise StreamFSError(
            f"the Dask worker {address} {problem}; install stream-fs[dask] "
            f"{PACKAGE_VERSION or 'from this source tree'} on every worker"
        )


def _create_cluster_error(error: Exception) -> StreamFSError:
    return StreamFSError(f"the Dask cluster could not finish: {' '.join(str(error).split())}")


def validate_shardable(model: ReviewRater) -> None:
    if model.half_life is not None:
        raise SettingError(
            f"sharded training requires half_life=None; got {model.half_life}. Set it afterwards"
        )


# Dask reruns a task after losing a worker, so no task modifies its arguments.


def _train_shard(shard: Shard, pickled_model: bytes) -> SoftmaxClassifier:
    model: SoftmaxClassifier = pickle.loads(pickled_model)
    for batch in batch_reviews(shard, model.config.scale):
        model.engine.learn(batch)
    for selection in model.engine.selections:
        selection.refresh()
    return model


def _merge_raters(left: ReviewRater, right: ReviewRater) -> ReviewRater:
    merged = copy.deepcopy(left)
    merged.engine.merge(right.engine)
    return merged


def _average_predictors(left: Predictor, right: Predictor) -> Predictor:
    averaged = copy.deepcopy(left)
    averaged.learner.merge(right.learner, right.learner.get_feature_ids())
    return averaged
