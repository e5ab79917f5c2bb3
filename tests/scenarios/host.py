"""A Python program that loads Mayfly with a plugin, while its own threads run and sleep."""
import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

done = threading.Event()


def keep_waking():
    while not done.wait(0.01):
        pass


def keep_pinned(plugin, key):
    """Python's memory is no root, so the plugin pins what it hands out."""
    treasure = plugin.pin_new_treasure(key)
    plugin.collect_hard()
    plugin.check_treasure(treasure, key)


def load(path):
    plugin = ctypes.CDLL(path)
    plugin.pin_new_treasure.argtypes = [ctypes.c_size_t]
    plugin.pin_new_treasure.restype = ctypes.c_void_p
    plugin.check_treasure.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return plugin


with ThreadPoolExecutor(4) as threads:
    sleeper = threads.submit(keep_waking)
    try:
        loaded = load(sys.argv[1])
        list(threads.map(lambda key: keep_pinned(loaded, key), range(6)))
        assert threads.submit(loaded.run_scenario, b"thread_locals_and_keys").result() == 0
    finally:
        done.set()
    sleeper.result()
