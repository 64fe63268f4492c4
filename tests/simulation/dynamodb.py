"""One DynamoDB table and one S3 bucket, in memory. They refuse what the services' documentation says they refuse."""

import io
import operator
import re
from collections import defaultdict

from botocore.exceptions import ClientError

_COMPARE = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
_COMPARE |= {">=": operator.ge, "begins_with": str.startswith}


class NoSuchKey(ClientError):
    pass


def error(code, kind=ClientError):
    return kind({"Error": {"Code": code, "Message": code}}, "call")


class DynamoDB:
    def __init__(self, random):
        self._random = random
        self.partitions = defaultdict(dict)
        self.throttled_until = 0

    def GetItem(self, Key, **_):
        item = self._find(Key)
        return {"Item": item} if item else {}

    def PutItem(self, Item, **request):
        self._require(self._find(Item), request)
        self._store(Item)
        return {}

    def DeleteItem(self, Key, **request):
        self._require(self._find(Key), request)
        self._delete(Key)
        return {}

    def UpdateItem(self, Key, UpdateExpression, **request):
        self._require(self._find(Key), request)
        item = dict(self._find(Key) or Key)
        for verb, actions in re.findall(r"(SET|ADD) ([^A-Z]+)", UpdateExpression):
            for action in actions.split(","):
                name, value = _operands(action, request)
                if verb == "ADD":
                    value = {"N": str(int(item.get(name, {"N": 0})["N"]) + int(value["N"]))}
                item[name] = value
        self._store(item)
        return {"Attributes": item}

    def BatchGetItem(self, RequestItems, partly=False, **_):
        ((table, request),) = RequestItems.items()
        assert request.get("ConsistentRead"), "stale reads are not simulated"
        keys, left = self._split(request["Keys"], request["Keys"], 100, partly)
        items = [item for key in keys if (item := self._find(key))]
        return {"Responses": {table: items[::-1]}, "UnprocessedKeys": {table: request | {"Keys": left}} if left else {}}

    def BatchWriteItem(self, RequestItems, partly=False, **_):
        ((table, requests),) = RequestItems.items()
        requests, left = self._split(requests, list(map(key_in, requests)), 25, partly)
        for request in requests:
            (self._store if "PutRequest" in request else self._delete)(key_in(request))
        return {"UnprocessedItems": {table: left} if left else {}}

    def Query(self, KeyConditionExpression, Limit=None, ExclusiveStartKey=None, partly=False, **request):
        assert request.get("ConsistentRead"), "stale reads are not simulated"
        on_partition, _, on_key = KeyConditionExpression.partition(" AND ")
        rows = self.partitions[_operands(on_partition, request)[1]["S"]]
        after = ExclusiveStartKey["sk"]["S"] if ExclusiveStartKey else ""
        items = [
            rows[key] for key in sorted(rows) if key > after and (not on_key or _holds(on_key, rows[key], request))
        ]
        if partly and items:  # as when a page of results has reached 1 MB
            Limit = min(Limit or len(items), self._random.randint(1, len(items)))
        reply = {"Items": items[:Limit], "Count": len(items[:Limit]), "ScannedCount": len(items[:Limit])}
        if reply["Count"] == Limit:
            reply["LastEvaluatedKey"] = {name: items[Limit - 1][name] for name in ("pk", "sk")}
        return reply

    def _split(self, requests, keys, most, partly):
        """Those to process, of which there is always one, and the rest."""
        if not 0 < len({(key["pk"]["S"], key["sk"]["S"]) for key in keys}) == len(keys) <= most:
            raise error("ValidationException")
        if not partly:
            return requests, []
        requests, count = self._random.sample(requests, len(requests)), self._random.randint(1, len(requests))
        return requests[:count], requests[count:]

    def _require(self, item, request):
        if "ConditionExpression" in request and not _holds(request["ConditionExpression"], item or {}, request):
            raise error("ConditionalCheckFailedException")

    def _find(self, key):
        return self.partitions[key["pk"]["S"]].get(key["sk"]["S"])

    def _store(self, item):
        size = sum(len(value) for attribute in item.values() for value in attribute.values())
        if size > 400 * 1024 or not 0 < len(item["sk"]["S"].encode()) <= 1024:
            raise error("ValidationException")
        self.partitions[item["pk"]["S"]][item["sk"]["S"]] = item

    def _delete(self, key):
        self.partitions[key["pk"]["S"]].pop(key["sk"]["S"], None)


class S3:
    def __init__(self):
        self.objects = {}

    def PutObject(self, Key, Body, **_):
        self.objects[Key] = bytes(Body)
        return {}

    def GetObject(self, Key, Range=None, **_):
        if Key not in self.objects:
            raise error("NoSuchKey", NoSuchKey)
        first, last = map(int, re.findall(r"\d+", Range)) if Range else (0, len(self.objects[Key]))
        return {"Body": io.BytesIO(self.objects[Key][first : last + 1])}

    def ListObjectsV2(self, Prefix, **_):
        keys = sorted(key for key in self.objects if key.startswith(Prefix))
        return {"Contents": [{"Key": key, "Size": len(self.objects[key])} for key in keys]}

    def DeleteObjects(self, Delete, **_):
        for each in Delete["Objects"]:
            self.objects.pop(each["Key"], None)
        return {}


def key_in(request):
    return request["PutRequest"]["Item"] if "PutRequest" in request else request["DeleteRequest"]["Key"]


def _operands(term, request):
    """The attribute that a term names, and the value, if it has one."""
    name, *value = re.findall(r"[#:]?\w+", re.sub(r"attribute_\w+|begins_with", "", term))
    name = request["ExpressionAttributeNames"][name] if name[0] == "#" else name
    return name, request["ExpressionAttributeValues"][value[0]] if value else None


def _holds(condition, item, request):
    """For conditions in which no OR is inside an AND."""
    return any(
        all(_term_holds(term, item, request) for term in terms.split(" AND ")) for terms in condition.split(" OR ")
    )


def _term_holds(term, item, request):
    name, value = _operands(term, request)
    if value is None:
        return (name in item) != ("attribute_not_exists" in term)
    ((kind, given),) = value.items()
    read, compare = float if kind == "N" else lambda each: each, _COMPARE[re.search(r"[<>=]+|begins_with", term)[0]]
    return name in item and compare(read(item[name][kind]), read(given))
