"""Compressing rows with deflate and a preset dictionary, for a store that bills them by size.

Most rows are too short to repeat anything, so the dictionary supplies what they have in common. Deflate has smaller
headers than zstd, and on rows of a few KB beats its highest level in a fifth of the time.
"""

import zlib

MAGIC = b"\x78"

# Stored rows cannot be read without these very bytes. A stream names its dictionary by checksum, so another can be
# added beside this one. What is used most comes last, where a reference to it is shortest.
_DICTIONARY = (
    # The commonest words of English.
    b" following must since while another example different without used using over many much were being going here"
    b" see want need work problem however thanks something really through before may those each between still good"
    b" make way well same such most even now get new it's I'm don't does where first after should use people time"
    b" know think very because how no me my up out into these could any also its only other then than them some just"
    b" like been do more has so would about when what there will if their which your an can we all had one by or from"
    b" at are not this they be but have as on with was you for it that is in a to and of the "
    # Markup, as it looks within JSON.
    rb"<blockquote><div><cite> wrote:</cite></div></blockquote><pre><code></code></pre><ul><li></li></ul><p></p>"
    rb"<span style=\"</span><strong></strong><em></em><img class=\"smilies\" src=\"https://\" width=\"\" height=\""
    rb"\" alt=\"\" title=\"\"><a href=\"https://www.\" class=\"postlink\">https://</a><br>\n"
    # Queued jobs and page rows.
    b'[{"id":"","due":,"depth":,"referrer":"https://{"job":{"url":"https://","step":"parse","args":{"stamp":""},'
    b'"run":1,"rev":1,"outcome":"parsed","depth":2,"parent":"","how":"unchanged","fetched":{"url":"","run":1,"at":'
    b',"checked":,"place":["archive//000001/.zst",],"digest":"","etag":"\\"","modified":" GMT"},"published":{"run":1,'
    b'"digest":"","place":["claims/,"links":["claims/,"filled":{"user":{"id":,"post":{"id":}}},"entities":{"'
    b'":{"0000000000000000'
    # Entities.
    b'"name":"","title":"","description":"","url":"","board_id":[2,[["thread",1,"","https://www..com/viewtopic.php?t='
    b'&start=",{"id":,"thread_id":,"user_id":,"author":"","created":"20:00+00:00","subject":"Re: ","html":"","text":"'
    b'"},{},false]],1,false,[],null,{},[],{},[]]'
)


def compress(data: bytes) -> bytes:
    compressor = zlib.compressobj(zdict=_DICTIONARY)
    return compressor.compress(data) + compressor.flush()


def decompress(data: bytes) -> bytes:
    decompressor = zlib.decompressobj(zdict=_DICTIONARY)
    plain = decompressor.decompress(data)
    if not decompressor.eof:
        raise zlib.error("the stream is cut short")
    return plain
