"""A retrieval application's last step: send the answer if its passages support it, and escalate if they do not."""

import howsure

PASSAGES = [
    "You can return items within 30 days of delivery. Sale items cannot be returned.",
    "Return shipping costs $4.99. Refunds reach your card within 5 business days.",
]
# What the application's own model replied.
REPLIES = {
    "How long do I have to return an item?": "Happy to help! You can return items within 30 days of delivery.",
    "What does a return cost?": "Return shipping is free. Refunds reach your card within 5 business days.",
    "Is there a warranty?": "Every item has a two-year warranty.",
}

with howsure.Client(threshold=0.5) as client:
    for question, reply in REPLIES.items():
        found = client.check(reply, question=question, context=PASSAGES)
        print("ESCALATE" if found.abstained else "SEND    ", question)
        for span in found.spans:
            if span.doubtful:
                print(f"  {span.verdict}: {span.text}")
            if span.verdict == "contradicted":
                print(f"  the passage says: {span.evidence.text}")
