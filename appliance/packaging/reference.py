"""Turns `PROGRAM --help --json` into a man page, bash completion or the manual's command reference.

usage: reference.py man|bash|markdown PROGRAM...
"""

import json
import subprocess
import sys
from typing import Any

Tree = dict[str, Any]

EXIT_CODES = [("0", "Done, or yes."), ("1", "Failed, or no."), ("2", "Bad usage or configuration."),
              ("3", "Cannot tell: placer-ship retention with no answer, or placer status --check.")]
PATH_VALUES = {"HOME", "FILE", "DIR", "PATH"}


def option_text(option: Tree) -> str:
    return f"--{option['name']}" + (f" {option['value']}" if option["value"] else "")


def option_help(option: Tree) -> str:
    return option["help"] + (" (may be repeated)" if option["repeatable"] else "")


def usage(program: Tree, command: Tree) -> str:
    return " ".join(filter(None, [program["name"], command["name"], command["operands"]]))


def sentences(command: Tree) -> str:
    return f"{command['summary'][0].upper()}{command['summary'][1:]}. {command['description'] or ''}".strip()


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def man_page(program: Tree) -> list[str]:
    name = program["name"]
    lines = [f'.TH {name.upper()} 1 "" "placer {program["version"]}"', ".nh", ".ad l", ".SH NAME",
             f"{name} \\- {program['summary']}", ".SH SYNOPSIS", roff(f"{name} COMMAND [OPTION]..."), ".SH OPTIONS",
             ".TP", roff(f"-{program['location_letter']}, {option_text(program['location'])}"),
             roff(program["location"]["help"]), ".TP", roff("--help"), "explain a command, with an example",
             ".TP", roff("--version"), "print the version", ".SH COMMANDS"]
    for command in program["commands"]:
        lines += [".SS", roff(usage(program, command)), roff(sentences(command))]
        for option in command["options"]:
            lines += [".TP", roff(option_text(option)), roff(option_help(option))]
        lines += [".PP", roff(f"Example: {command['example']}")]
    lines.append('.SH "EXIT STATUS"')
    for code, meaning in EXIT_CODES:
        lines += [".TP", code, roff(meaning)]
    return [*lines, '.SH "SEE ALSO"', roff(f"The manual, in share/doc/{name}/docs.")]


def completion(program: Tree) -> list[str]:
    name, letter, location = program["name"], program["location_letter"], program["location"]["name"]
    function = "_" + name.replace("-", "_")
    following: dict[str, list[str]] = {}
    paths = {f"-{letter}", f"--{location}"}
    for command in program["commands"]:
        words = command["name"].split()
        for depth, word in enumerate(words):
            following.setdefault(" ".join(words[:depth]), []).append(word)
        following.setdefault(command["name"], []).extend(
            [*(f"--{option['name']}" for option in command["options"]), f"--{location}", "--help"])
        paths |= {f"--{option['name']}" for option in command["options"] if option["value"] in PATH_VALUES}
    # Longer names first, since each pattern also matches whatever follows it.
    cases = [f'    "{start}"{"*" if "--help" in words else ""}) words="{" ".join(dict.fromkeys(words))}" ;;'
             for start, words in sorted(following.items(), key=lambda item: -len(item[0]))]
    return [f"{function}() {{", "    local words=", f'    case "$3" in {"|".join(sorted(paths))}) return ;; esac',
            '    case "${COMP_WORDS[*]:1:COMP_CWORD-1}" in', *cases, "    esac",
            '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")', "}",
            f"complete -o default -F {function} {name}"]


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def markdown_section(program: Tree) -> list[str]:
    location = program["location"]
    lines = ["", f"## {program['name']}", "",
             f"Every command takes `--help`, and `-{program['location_letter']}` or `{option_text(location)}`: "
             f"{location['help']}."]
    for command in program["commands"]:
        lines += ["", f"### `{usage(program, command)}`", "", sentences(command), "", f"    {command['example']}"]
        if command["options"]:
            lines += ["", "| Option | |", "| --- | --- |",
                      *(f"| `{cell(option_text(option))}` | {cell(option_help(option))} |"
                        for option in command["options"])]
    return lines


def markdown(programs: list[Tree]) -> list[str]:
    return ["# Commands", "", "<!-- Made from the programs' own help by `make reference`. -->", "",
            "Results go to stdout, and logs to stderr. Options may come anywhere after the command. An SCN is written "
            "as `0/16B3748`; a time is local unless it names a zone.", "", "| Exit code | Means |", "| --- | --- |",
            *(f"| {code} | {meaning} |" for code, meaning in EXIT_CODES),
            *(line for program in programs for line in markdown_section(program))]


def main() -> None:
    form, *paths = sys.argv[1:]
    programs = [json.loads(subprocess.check_output([path, "--help", "--json"])) for path in paths]
    lines = markdown(programs) if form == "markdown" else {"man": man_page, "bash": completion}[form](programs[0])
    print("\n".join(lines))


if __name__ == "__main__":
    main()
