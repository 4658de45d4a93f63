/**
 * The half of the sandbox that runs on the machine, sent with every request so that nothing is installed.
 *
 *   ~/.wasatch/<machine>/workspace/   the files
 *                        index.json   for each file, its version in the workspace and its seal here
 *                        jobs/<job>/  a command's output and result
 *                        transfer/    requests and replies too large for a command line
 *
 * A message is a line of JSON, followed by the bytes of the files that it lists.
 */
export const RUNNER_SCRIPT = String.raw`
import contextlib, fcntl, hashlib, json, os, shutil, signal, stat, subprocess, sys, time, uuid
from pathlib import Path

ROOT = Path.home() / ".wasatch" / sys.argv[1]
FILES, JOBS, TRANSFER, INDEX, DISK = (ROOT / name for name in ("workspace", "jobs", "transfer", "index.json", "disk"))
incoming, outgoing = None, []

def save(path, value):
    draft = TRANSFER / uuid.uuid4().hex
    draft.write_text(json.dumps(value))
    draft.replace(path)

def load(path, otherwise=None):
    return json.loads(path.read_text()) if path.exists() else otherwise

def erase(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()

def hello(job, keep_seconds):
    if not FILES.is_dir():
        erase(FILES)
    for folder in (FILES, JOBS, TRANSFER):
        folder.mkdir(parents=True, exist_ok=True)
    for path in [*TRANSFER.iterdir(), *JOBS.iterdir()]:
        if path.stat().st_mtime < time.time() - (keep_seconds if path.parent == JOBS else 600):
            erase(path)
    if not DISK.exists():
        save(DISK, uuid.uuid4().hex)
    return {"root": str(ROOT), "diskId": load(DISK), "started": (JOBS / job / "output").exists()}

def destroy():
    for job in JOBS.glob("*"):
        stop(job.name)
    erase(ROOT)

# Files

def stamp(info):
    return "%d:%d:%d" % (info.st_size, info.st_mtime_ns, info.st_ctime_ns)

def seal(info, content):
    return stamp(info) + " " + hashlib.sha256(content).hexdigest()

def describe(name, known):
    entry = {"path": name, "version": known and known["version"], "size": 0, "state": "changed"}
    try:
        info = (FILES / name).lstat()
        if not stat.S_ISREG(info.st_mode):
            return known and {**entry, "state": "missing"}
        was, digest = known["seal"].split() if known else ("", "")
        if was == stamp(info) or (
            was.startswith("%d:" % info.st_size) and seal(info, (FILES / name).read_bytes()).endswith(digest)
        ):
            entry["state"] = "same"
        return {**entry, "size": info.st_size}
    except (FileNotFoundError, NotADirectoryError):
        return known and {**entry, "state": "missing"}
    except OSError:
        return entry

def survey(left_behind, max_new):
    index = load(INDEX, {})
    new = []
    for folder, folders, names in os.walk(FILES):
        if folder != str(FILES) and ("pyvenv.cfg" in names or "CACHEDIR.TAG" in names):
            folders.clear()
            continue
        folders[:] = sorted(set(folders) - set(left_behind))
        paths = (os.path.relpath(os.path.join(folder, name), FILES) for name in sorted(names))
        new += filter(None, (describe(path, None) for path in paths if path not in index))
        if len(new) > max_new:
            break
    return [describe(name, known) for name, known in index.items()] + new[: max_new + 1]

def write(path, content):
    for parent in reversed(path.parents):
        if FILES in parent.parents and (parent.is_symlink() or not parent.is_dir()):
            erase(parent)
            parent.mkdir()
    mode = path.lstat().st_mode if os.path.lexists(path) else 0
    erase(path)
    path.write_bytes(content)
    if stat.S_ISREG(mode):
        path.chmod(stat.S_IMODE(mode) | stat.S_IRUSR)

def put(files):
    index, failed = load(INDEX, {}), []
    for file in files:
        name, content = file["path"], incoming.read(file["size"])
        path = FILES / name
        index.pop(name, None)
        try:
            if file["version"]:
                write(path, content)
                index[name] = {"version": file["version"], "seal": seal(path.lstat(), content)}
            elif path.is_file():
                path.unlink()
                with contextlib.suppress(OSError):
                    for parent in list(Path(name).parents)[:-1]:
                        (FILES / parent).rmdir()
        except OSError:
            failed.append(name)
    save(INDEX, index)
    return failed

def make_directories(paths):
    for path in paths:
        with contextlib.suppress(OSError):
            (FILES / path).mkdir(parents=True)

def get(files):
    found = []
    for file in files:
        with contextlib.suppress(OSError), open(FILES / file["path"], "rb") as source:
            info, content = os.fstat(source.fileno()), source.read(file["size"] + 1)
            if len(content) == file["size"]:
                found.append({**file, "seal": seal(info, content)})
                outgoing.append(content)
    return found

def mark(files):
    index = load(INDEX, {})
    for file in files:
        index.pop(file["path"], None)
        if file["seal"]:
            index[file["path"]] = {"version": file["version"], "seal": file["seal"]}
    save(INDEX, index)

# Commands

def supervise(folder, command, seconds, max_bytes):
    if (folder / "stop").exists():
        return "stopped", None
    deadline = time.monotonic() + seconds
    with open(folder / "output", "ab") as output:
        process = subprocess.Popen(
            ["bash", "-c", command], cwd=FILES, stdout=output, stderr=output, start_new_session=True
        )
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(0.1)
                return "exited", code if code >= 0 else 128 - code
            end = (
                ((folder / "stop").exists() or not folder.exists()) and "stopped"
                or time.monotonic() > deadline and "timeout"
                or os.fstat(output.fileno()).st_size > max_bytes and "flood"
            )
            if end:
                kill(process.pid)
                process.wait()
                output.truncate(min(max_bytes, os.fstat(output.fileno()).st_size))
                return end, None

def kill(session):
    os.killpg(session, signal.SIGKILL)
    # Programs such as timeout move to a process group of their own, but stay in the session.
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getsid(int(entry.name)) == session:
                os.kill(int(entry.name), signal.SIGKILL)

def start(job, command, seconds, max_bytes):
    folder = JOBS / job
    folder.mkdir(exist_ok=True)
    try:
        running = open(folder / "output", "x")
    except FileExistsError:
        return
    # The supervisor inherits this lock, so its release shows that the supervisor is gone.
    fcntl.flock(running, fcntl.LOCK_EX)
    if os.fork():
        return
    try:
        os.setsid()
        for stream in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        end, code = supervise(folder, command, seconds, max_bytes)
        save(folder / "result", {"end": end, "exitCode": code})
    finally:
        os._exit(0)

def wait(job, seconds, tail_bytes):
    folder, deadline = JOBS / job, time.monotonic() + seconds
    result = {"end": "lost", "exitCode": None, "output": "", "outputBytes": 0, "outputPath": str(folder / "output")}
    with contextlib.suppress(FileNotFoundError), open(folder / "output", "rb") as output:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(output, fcntl.LOCK_SH | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                return None
            time.sleep(0.02)
        size = output.seek(0, os.SEEK_END)
        output.seek(max(0, size - tail_bytes))
        result.update(load(folder / "result", {}), outputBytes=size)
        result["output"] = output.read(tail_bytes).decode(errors="replace")
    return result

def stop(job):
    (JOBS / job).mkdir(parents=True, exist_ok=True)
    (JOBS / job / "stop").touch()
    wait(job, 5, 0)

request = sys.argv[3]
if request.startswith("/"):
    incoming = open(request, "rb")
    os.unlink(request)
    request = incoming.readline()
reply = json.dumps(globals()[sys.argv[2]](**json.loads(request)))
if outgoing or len(reply) > 200000:
    parcel = TRANSFER / uuid.uuid4().hex
    parcel.write_bytes(b"".join([reply.encode(), b"\n", *outgoing]))
    reply = str(parcel)
print("\n" + reply)
`;
