"""An engine command is followed under its wrappers, or else the launch has no verdict."""

import pytest
from support.command import depcheck
from support.engines import make_model, read, reasons, refused, scan

BAD = "vllm serve m --bogus 1"
BEFORE = "python3 -m transformers x\n"  # another program, which must not stand in for the server


@pytest.mark.parametrize(
    "line",
    [
        f'tmux new -d "{BAD}"',
        f'tmux -L own new-session -ds vllm -c /srv "cd /srv && {BAD} 2>&1 | tee log"',
        f"tmux new-session -d -s vllm {BAD}",
        f"tmux new -d -s a \\; send-keys -t a:0 '{BAD}' C-m",
        f"sudo -u app tmux neww -n one 'bash -lc \"{BAD}\"'",
        f"screen -dmS vllm {BAD}",
        f"screen -L -S vllm -dm bash -c '{BAD}'",
        f"screen -S vllm -X stuff '{BAD}\\n'",
        f"su - app -c '{BAD}'",
        f"su --command='{BAD}' app",
        f"exec su -s /bin/bash -c 'exec {BAD}' app",
        f"runuser -u app -- {BAD}",
        f"runuser -l app -c '{BAD}'",
        f"runuser -u app -- bash -c '{BAD}'",
        f"apptainer exec --nv -B /a:/b vllm.sif {BAD}",
        "singularity -q exec --nv image.sif python3 -m vllm.entrypoints.openai.api_server --bogus 1",
        f"srun -N 1 -J vllm --gres=gpu:8 {BAD}",
        f"srun --partition vllm apptainer exec image.sif bash -c '{BAD}'",
        f"sbatch -p gpu --wrap='{BAD}'",
        f"ray job submit --address a:1 --no-wait -- {BAD}",
        f"ray job submit -- '{BAD}'",
        f"flock -n lock -c '{BAD}'",
        f"flock lock {BAD}",
    ],
)
def test_the_engine_is_followed(engines, line):
    launch = read(engines, BEFORE + line)
    assert refused(launch) == [("unknown-flag", "--bogus", None)]
    assert not any(each.essential for each in launch.unchecked)


@pytest.mark.parametrize("before", [BEFORE, "vllm serve other &\n"])
@pytest.mark.parametrize(
    "lines",
    [
        f"ssh node {BAD}",
        f"ssh node \"pkill -f 'vllm serve'; {BAD}\"",
        f"kubectl exec pod -- {BAD}",
        f"our-runner --run='{BAD}'",
        "pm2 start 'python3 -m sglang.launch_server --model m'",
        "python3 \u2013m sglang.launch_server --model m",
        "python3 /src/vllm/entrypoints/openai/api_server.py --bogus",
        "python3 -c \"import subprocess; subprocess.run(['vllm', 'serve', 'm'])\"",
        "$UNSET serve m",
        f"bash <<EOF\ncd /srv\n{BAD}\nEOF",
        f"bash <<< '{BAD}'",
        f"cat > run <<'EOF'\n{BAD}\nEOF",
        f"echo '{BAD}' | at now",
        f"echo '{BAD}' > job",
        f"printf '%s' '{BAD}' | sudo tee /etc/rc.local",
        f'start() {{ {BAD}; }}\n"$@"',
        f"start() {{ {BAD}; }}\nexport -f start",
        f"if [ -f x ]; then C='{BAD}'; else C='vllm serve n'; fi\nnohup $C",
        f'C=$(cat <<EOF\n{BAD}\nEOF\n)\nbash -c "$C"',
        f"myrun --log-level info {BAD}",
        f'eval "$(echo {BAD})"',
        "source odd.sh",
        "bash odd.sh",
    ],
)
def test_an_engine_command_that_is_not_followed_is_essential(engines, tmp_path, before, lines):
    (tmp_path / "odd.sh").write_text(f"{BAD}\nif")
    (tmp_path / "start.sh").write_text(f"{before}{lines}\n")
    launch = read(engines, launch_file="start.sh")
    essential = [each.reason for each in launch.unchecked if each.essential]
    assert sum("could not be followed" in reason or "were not read" in reason for reason in essential) == 1


def test_the_gate_stops_at_such_a_command(engines):
    outcome = depcheck("scan", engines, "--launch", f"{BEFORE}ssh node {BAD}")
    assert outcome.code == 2 and "the launch command, line 2" in outcome.out + outcome.err


@pytest.mark.parametrize(
    "lines",
    [
        f"# {BAD}",
        f'echo "running {BAD}" | tee -a server.log',
        f'echo "running {BAD}" >> "$UNSET_LOG"; echo "{BAD}" >&2',
        "sudo pkill -f 'vllm serve' || true",
        "ps aux | grep -E 'ray|vllm serve' | awk '{print $2}' | xargs -r kill",
        "trap 'pkill -f \"vllm serve\"' EXIT",
        f"cat <<EOF\nusage: like {BAD}\nEOF",
        f'say() {{ echo "$1"; }}; say "{BAD}"',
        f'unused() {{ {BAD}; }}\neval "$(conda shell.bash hook)"',
        f"MODE=a; if [ $MODE = b ]; then {BAD}; fi; $UNSET mkdir x",
        "python3 -c 'import vllm.entrypoints.openai.api_server'",
        "sed -i s/a/b/ /src/vllm/entrypoints/openai/api_server.py",
        "tmux kill-session -t vllm; tmux new -d -s watch htop; screen -ls",
        "./absent.sh",
        "C='vllm serve m'; echo \"$C\" > record.txt",
        "ps aux | awk '/vllm serve/ {print $2}'",
        f"echo '{BAD}' | systemd-cat",
        f'if true; then log "{BAD}"; fi',
    ],
)
def test_a_mention_that_runs_nothing_costs_no_verdict(engines, tmp_path, lines):
    (tmp_path / "start.sh").write_text(f"{lines}\nvllm serve m\n")
    launch = read(engines, launch_file="start.sh")
    assert not (launch.refusals or launch.slips or any(each.essential for each in launch.unchecked)), reasons(launch)


BRANCHES = [
    'A=(--port 1); if [ -f x ]; then A+=(--dtype {0}); fi; [ -f y ] && A+=(--enforce-eager); vllm serve m "${{A[@]}}"',
    'C="vllm serve m"; if [ -f x ]; then C="$C --dtype {0}"; fi; bash -c "$C"',
    'if [ -f x ]; then D="--dtype auto"; else D="--dtype {0}"; fi; vllm serve m $D --port 1',
    'if [ -f x ]; then D="--dtype {0}"; fi; run() {{ vllm serve m "$@"; }}; run $D',
]


@pytest.mark.parametrize("script", BRANCHES)
def test_options_that_a_branch_adds_are_checked(engines, script):
    assert depcheck("scan", engines, "--launch", script.format("half")).code == 0
    outcome = depcheck("scan", engines, "--launch", script.format("hlaf"), "--format", "json")
    found = [(each["severity"], each["symbol"]) for each in outcome.json["findings"] if "option" in each["rule"]]
    assert (outcome.code, found) == (2, [("warning", "--dtype=hlaf")])


def test_a_parser_that_a_branch_selects_is_followed(engines, tmp_path):
    make_model(tmp_path / "m")
    script = 'T=; [ -f x ] && T="--enable-auto-tool-choice --tool-call-parser cracked"; vllm serve m $T'
    assert [error.symbol for error in scan(engines, script).errors] == ["GoneForTools"]


@pytest.mark.parametrize(
    "text",
    [
        "# web\napiVersion: v1\nkind: Pod\nspec:\n  command: >-\n    vllm serve m\n    --bogus 1\n",
        "- name: start\n  shell: |\n    vllm serve m\n",
        "{{- if .Values.on }}\ncommand: |\n  vllm serve m\n",
    ],
)
def test_yaml_is_not_read_as_a_script(engines, tmp_path, text):
    (tmp_path / "deploy").write_bytes(text.encode())
    outcome = depcheck("scan", engines, "--launch-file", "deploy")
    assert (outcome.code, "deploy is " in outcome.err) == (2, True)
