# SPDX-License-Identifier: LGPL-2.1-or-later

extends: eslint:recommended
env:
  es6: true
parserOptions:
  ecmaVersion: 2020
  sourceType: module
globals: # of GJS
  ARGV: readonly
  BigInt: readonly
  BigInt64Array: readonly
  BigUint64Array: readonly
  TextDecoder: readonly
  TextEncoder: readonly
  clearTimeout: readonly
  console: readonly
  globalThis: readonly
  imports: readonly
  log: readonly
  logError: readonly
  print: readonly
  printerr: readonly
  setTimeout: readonly
rules:
  eqeqeq: error
  no-unused-vars: [error, {argsIgnorePattern: ^_}]
  no-var: error
  prefer-const: error
  semi: error
