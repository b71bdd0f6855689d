/**
 * Wraps a function so that it runs only when an argument differs from the last call's. Every change
 * of state renders the whole page, and this is what makes that cheap.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...given: Arguments) => Result} compute
 * @returns {(...given: Arguments) => Result}
 */
export function memo(compute) {
  /** @type {{given: Arguments, result: Result} | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((value, index) => value === given[index]))
      last = { given, result: compute(...given) };
    return last.result;
  };
}
