// SPDX-License-Identifier: LGPL-2.1-or-later

// Assertions, and a runner that prints TAP. A case may be an async function.

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import System from 'system';

const cases = [];

class Skip extends Error {}

export function test(path, body) {
    cases.push({path, body});
}

export function skip(reason) {
    throw new Skip(reason);
}

export function assert(condition, message) {
    if (!condition)
        throw new Error(message);
}

function isList(value) {
    return Array.isArray(value) || ArrayBuffer.isView(value);
}

// Lists are compared by element, and objects by identity.
export function assertEqual(actual, expected) {
    const equal = isList(actual) && isList(expected)
        ? actual.length === expected.length && actual.every((x, i) => Object.is(x, expected[i]))
        : Object.is(actual, expected);

    assert(equal, `Expected ${expected}, but got ${actual}`);
}

export function assertMatches(text, pattern) {
    assert(pattern.test(text), `Expected ${pattern}, but got: ${text}`);
}

function assertError(error, domain, code, pattern) {
    assert(error instanceof GLib.Error && error.matches(domain, code),
        `Expected error ${code} of its domain, but got ${error}`);
    assertMatches(error.message, pattern);
}

export function assertThrows(body, domain, code, pattern = /./) {
    let thrown = null;

    try {
        body();
    } catch (error) {
        thrown = error;
    }
    assertError(thrown, domain, code, pattern);
}

export async function assertRejects(promise, domain, code, pattern = /./) {
    assertError(await promise.then(() => null, error => error), domain, code, pattern);
}

export function findFile(relativePath) {
    return Gio.File.new_for_path(System.programPath).get_parent()
        .resolve_relative_path(relativePath).get_path();
}

// Runs a module in a process of its own. The output has both stdout and stderr.
export function runScript(relativePath, ...args) {
    return runScriptUnder([], relativePath, ...args);
}

// The wrapper is a command with its arguments, which runs the rest of its command line.
export function runScriptUnder(wrapper, relativePath, ...args) {
    const child = Gio.Subprocess.new([...wrapper, 'gjs', '-m', findFile(relativePath), ...args],
        Gio.SubprocessFlags.STDOUT_PIPE | Gio.SubprocessFlags.STDERR_MERGE);
    const [, output] = child.communicate_utf8(null, null);

    assert(child.get_if_exited(), `${relativePath} crashed: ${output}`);
    return {status: child.get_exit_status(), output};
}

async function runCase({path, body}, number) {
    try {
        await body();
        print(`ok ${number} /js${path}`);
    } catch (error) {
        if (!(error instanceof Skip)) {
            print(`not ok ${number} /js${path}`);
            print(`${error}\n${error.stack}`.replace(/^/gm, '# '));
            return false;
        }
        print(`ok ${number} /js${path} # SKIP ${error.message}`);
    }
    return true;
}

// Runs the cases whose path starts with one of the prefixes, and tells whether all passed.
export async function runCases(prefixes) {
    const chosen = cases.filter(({path}) => prefixes.some(prefix => path.startsWith(prefix)));
    let passed = chosen.length > 0;

    print(`1..${chosen.length}`);
    for (const [index, entry] of chosen.entries())
        passed = await runCase(entry, index + 1) && passed;
    return passed;
}
