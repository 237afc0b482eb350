// Lists that are made of other lists. Each keeps a way to its next page, so nothing is cut off.

/** @template T @param {T[]} items @returns {Page<T>} */
export const onePage = (items) => ({ items, next: null });

/** Several lists as one, which goes on until all of them have ended. @template T @param {Promise<Page<T>>[]} lists @returns {Promise<Page<T>>} */
export async function merged(lists) {
  const pages = await Promise.all(lists);
  const rest = pages.flatMap(({ next }) => next ?? []);
  return {
    items: pages.flatMap(({ items }) => items),
    next: rest.length ? () => merged(rest.map((next) => next())) : null,
  };
}

/**
 * The lists that belong to each item of a list, as one.
 * @template T, U @param {Promise<Page<T>>} list @param {(item: T) => Promise<Page<U>>} listOf @returns {Promise<Page<U>>}
 */
export async function flatMapped(list, listOf) {
  const { items, next } = await list;
  const later = { items: [], next: next && (() => flatMapped(next(), listOf)) };
  return merged([...items.map(listOf), Promise.resolve(later)]);
}

/**
 * The items that pass a test. It reads on past pages that have none.
 * @template T @param {Promise<Page<T>>} list @param {(item: T) => boolean} test @returns {Promise<Page<T>>}
 */
export async function filtered(list, test) {
  const page = await list;
  const [items, rest] = [page.items.filter(test), page.next];
  const next = rest && (() => filtered(rest(), test));
  return items.length || !next ? { items, next } : next();
}
