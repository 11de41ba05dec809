"""What a reader does on the page, and sees there."""


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def choose(page, **choice):
    for name, value in choice.items():
        page.select_option(f".chooser [name={name}]", **({"value": value} if value else {"index": 0}))


def table(page, slug):
    """Every row that the reader can get to, by heading."""
    return page.locator(f"#{slug} .table").evaluate(
        """box => {
            const more = box.querySelector(".more");
            while (!more.hidden && more.textContent !== "Show fewer") more.click();
            const headings = [...box.querySelectorAll("th:not([hidden])")].map((cell) => cell.textContent);
            const cells = (row) => [...row.cells].map((cell, index) => [headings[index], cell.textContent]);
            return [...box.querySelectorAll("tbody tr")].map((row) => Object.fromEntries(cells(row)));
        }"""
    )


def traces(page, slug):
    """What Plotly was given, once the reader has asked for all of it."""
    page.locator(f"#{slug} figure").evaluate(
        "f => { for (let b; (b = f.querySelector('figcaption button')); ) b.click() }"
    )
    return drawn(page).locator(f"#{slug} .plot").evaluate_all("plots => plots.flatMap((plot) => plot.data)")


def download(page, slug):
    with page.expect_download() as saved:
        page.locator(f"#{slug} .save").click()
    return saved.value.path().read_text()


def number(text):
    return float(text.replace(",", ""))
