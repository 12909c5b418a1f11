"""Corpora spelt in each of the formats that are read."""

import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

EN_DE = "en", "de"


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def xml(text):
    return text.replace("&", "&amp;").replace("<", "&lt;")


def tmx(*units, prologue="", srclang="en-US"):
    tuvs = (
        "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in u.items()) for u in units
    )
    body = "\n".join(f"<tu>{each}</tu>" for each in tuvs)
    return f'{prologue}<tmx><header srclang="{srclang}"/><body>{body}</body></tmx>'


def xliff_1(*units, languages='source-language="en-GB" target-language="de"'):
    body = "".join(f"<trans-unit>{unit}</trans-unit>" for unit in units)
    space = 'xmlns="urn:oasis:names:tc:xliff:document:1.2"'
    return f"<xliff {space}><file {languages}><body><group>{body}</group></body></file></xliff>"


def jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def xliff_2(*units):
    space = 'xmlns="urn:oasis:names:tc:xliff:document:2.0"'
    return f'<xliff {space} srcLang="en" trgLang="de"><file>{"".join(units)}</file></xliff>'


def parquet(rows, **options):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(rows)), file, **options)
    return file.getvalue()


def po(entries, header="Language: de"):
    fields = "".join(f'"{line}\\n"\n' for line in header.splitlines())
    return f'msgid ""\nmsgstr ""\n{fields}\n{entries}'


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
