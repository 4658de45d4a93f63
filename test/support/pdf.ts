/** A PDF with one line of text on each page. It has no cross-reference table, which readers rebuild. */
export function pdfOf(...lines) {
  const pages = lines.map((line, index) => {
    const [id, drawing] = [3 + 2 * index, `BT /F1 12 Tf 20 50 Td (${line}) Tj ET`];
    return `${id} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 900 100]/Contents ${id + 1} 0 R
      /Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
      ${id + 1} 0 obj <</Length ${drawing.length}>> stream\n${drawing}\nendstream endobj`;
  });
  const kids = lines.map((_, index) => `${3 + 2 * index} 0 R`).join(" ");
  return `%PDF-1.4
    1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj 2 0 obj <</Type/Pages/Kids[${kids}]/Count ${lines.length}>> endobj
    ${pages.join("\n")}\ntrailer <</Root 1 0 R>>`;
}
