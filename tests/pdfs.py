"""Small PDFs, written out object by object."""

import zlib

from tests.site import Reply

SCAN = b"q 100 0 0 100 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q"


def pdf(*pages, title=None, locked=False):
    """Each page is its text, or else its content stream as bytes."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< /Title <feff{title.encode('utf-16-be').hex()}> >>".encode() if title else b"<< >>",
    ]
    for page in pages:
        if isinstance(page, str):
            lines = "".join(f"<{line.encode('cp1252').hex()}> Tj T* " for line in page.splitlines())
            page = f"BT /F 10 Tf 14 TL 20 760 Td {lines}ET".encode()
        page, resources = zlib.compress(page), "/Resources << /Font << /F 3 0 R >> >> /MediaBox [0 0 612 792]"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects) + 2} 0 R >>".encode())
        objects.append(b"<< /Filter /FlateDecode /Length %d >>\nstream\n%b\nendstream" % (len(page), page))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, each)
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>" * locked
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return body + table + trailer.encode()


def served(body, type="application/pdf", **headers):
    return Reply(body, type=type, headers={name.replace("_", "-"): value for name, value in headers.items()})
