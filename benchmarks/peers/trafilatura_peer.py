"""trafilatura_peer.py: reads a page as a line of JSON, and answers with its main text and the CPU seconds that took."""

import json
import sys
import time

import trafilatura

for line in sys.stdin:
    html = json.loads(line)
    began = time.process_time()
    text = trafilatura.extract(html)
    print(json.dumps([text or "", time.process_time() - began]), flush=True)
