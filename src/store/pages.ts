/** Rows vary in size by thousands of times, so a page of their ids is bounded by size as well as by count. */
export function pagesOf(rows: { id: number; size: number }[], most: { count: number; size: number }): number[][] {
  const pages: number[][] = [];
  let used = 0;
  for (const { id, size } of rows) {
    const page = pages.at(-1);
    const fits = page && page.length < most.count && used + size <= most.size;
    if (fits) page.push(id);
    else pages.push([id]);
    used = fits ? used + size : size;
  }
  return pages;
}
